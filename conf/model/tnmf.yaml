# Task-driven NMF, the original algorithm.
defaults: [nmf, _self_]
_target_: asc.training.tnmf.TNMFRecipe
name: tnmf
iterations: 10  # of L-BFGS, in the first epoch
later_iterations: 1
rate: 0.001
epochs: 10
batch_size: 512

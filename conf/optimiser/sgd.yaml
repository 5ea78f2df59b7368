# The first paper's: 50 epochs of Keras' default SGD.
_target_: asc.training.supervised.Optimiser
name: sgd
rate: 0.01
epochs: 50
batch_size: 32
momentum: 0.0
weight_decay: 0.0
mixup: 0.0
least_steps: 0
most_steps: null

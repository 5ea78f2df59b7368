# Unsupervised NMF and logistic regression.
_target_: asc.training.tnmf.NMFRecipe
name: nmf
n_components: 512
solver: unrolled  # or exact
steps: 10  # of the unrolled solver
divergence: euclidean  # or kl
l1: 0.2
l2: 0.0
nmf_rounds: 10
nu: 10.0  # the inverse of the classifier's regularisation
scaling: false  # standardise the activations
iterations: 100  # of L-BFGS

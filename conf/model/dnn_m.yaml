# A branch on KL-NMF activations and a branch on the slices, merged.
_target_: asc.training.networks.MergedRecipe
name: dnn_m
n_components: 512
divergence: kl
steps: 10  # of the unrolled solver
l1: 0.2
l2: 0.0
nmf_rounds: 20
activation_branch: [512]
slice_branch: [512, 512]
hidden: [512, 512, 512]
dropout: 0.2
joint: false  # learn the dictionary with the network

# A network on KL-NMF activations alone.
defaults: [dnn_m, _self_]
name: dnn_nmf
activation_branch: []
slice_branch: []
hidden: [256, 256]

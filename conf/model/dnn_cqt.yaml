_target_: asc.training.networks.NetworkRecipe
name: dnn_cqt
hidden: [512, 512, 512]
dropout: 0.2
context: 0  # neighbouring slices on each side

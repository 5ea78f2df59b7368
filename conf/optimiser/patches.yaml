# For the convolutional network, whose examples are seconds long and overlap.
defaults: [adamw, _self_]
name: muon
rate: 0.008
epochs: 20
batch_size: 64
weight_decay: 0.1
mixup: 0.4
least_steps: 300
most_steps: 2000

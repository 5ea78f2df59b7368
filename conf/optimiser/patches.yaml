# For the convolutional network, whose examples are seconds long and overlap.
defaults: [adamw, _self_]
rate: 0.004
epochs: 12
batch_size: 64
weight_decay: 0.1
least_steps: 400
most_steps: 3000

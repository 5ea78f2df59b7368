# For the convolutional network, whose examples are seconds long and overlap.
defaults: [adamw, _self_]
rate: 0.004
epochs: 12
batch_size: 64
weight_decay: 0.1
mixup: 0.4
least_steps: 1000
most_steps: 2400

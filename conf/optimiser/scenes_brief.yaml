# For a detection network on an encoder, which has a fixed set of scenes and little left to learn.
defaults: [scenes, _self_]
name: adamw
rate: 0.003
epochs: 25
batch_size: 32
least_steps: 100

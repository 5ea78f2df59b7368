# For the networks on 32 ms frames, which have many more rows than those on slices.
defaults: [adamw, _self_]
rate: 0.003
epochs: 8
batch_size: 512
least_steps: 2000

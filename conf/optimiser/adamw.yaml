_target_: asc.training.supervised.Optimiser
name: adamw
rate: 0.002
epochs: 15
batch_size: 256
momentum: 0.9
weight_decay: 0.05
least_steps: 200

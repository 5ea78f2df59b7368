_target_: asc.training.supervised.Optimiser
name: adamw
rate: 0.0006
epochs: 10
batch_size: 256
momentum: 0.9
weight_decay: 0.05
mixup: 0.0  # how far examples are blended in pairs; 0 for none
least_steps: 200  # small datasets get more epochs, until there are this many steps
most_steps: null  # large ones get fewer, to stay near this many

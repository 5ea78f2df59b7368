# For the detection network. A batch holds whole scenes, and an epoch is as long as the recordings.
defaults: [adamw, _self_]
name: muon
rate: 0.012
epochs: 25
batch_size: 16
weight_decay: 0.1
least_steps: 300
most_steps: 2500

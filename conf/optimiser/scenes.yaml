# For the detection network. A batch holds whole scenes, and an epoch is as long as the recordings.
defaults: [adamw, _self_]
name: muon
rate: 0.006
epochs: 40
batch_size: 32
weight_decay: 0.1
least_steps: 200
most_steps: 3000

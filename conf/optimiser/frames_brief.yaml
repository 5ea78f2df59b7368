# For the bottleneck paper's tables, whose networks are larger.
defaults: [frames, _self_]
epochs: 4

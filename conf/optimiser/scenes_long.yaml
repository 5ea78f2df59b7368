# For the detection network in model=scratch and model=best.
defaults: [scenes, _self_]
epochs: 42
most_steps: 5000

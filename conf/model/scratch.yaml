# The best fusion without pretrained weights, saved as one model. Each member has its own model, front end and optimiser.
defaults:
  - tnmf_as@members.tnmf_as.model
  - /features@members.tnmf_as.features: modulation
  - dnn_m@members.dnn_m.model
  - /features@members.dnn_m.features: modulation
  - /optimiser@members.dnn_m.optimiser: adamw
  - cnn@members.cnn.model
  - /features@members.cnn.features: patches
  - /optimiser@members.cnn.optimiser: patches
  - _self_
name: scratch
members:
  dnn_m:
    optimiser:
      rate: 0.002
      mixup: 0.4
      most_steps: 1200
  cnn:
    weight: 3.0  # multiplies its log-probabilities
    model:
      networks: 3

# A fusion, saved as one model. Each member has its own model, front end and optimiser.
defaults:
  - tnmf_as@members.tnmf_as.model
  - /features@members.tnmf_as.features: modulation
  - dnn_m@members.dnn_m.model
  - /features@members.dnn_m.features: modulation
  - cnn@members.cnn.model
  - /features@members.cnn.features: patches
  - /optimiser@members.cnn.optimiser: patches
  - _self_
name: best
members:
  cnn:
    weight: 2.0  # multiplies its log-probabilities

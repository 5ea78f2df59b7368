# A GRU on the first layers of a frozen encoder.
defaults:
  - _self_
  - override /features@_global_.features: pretrained_early
  - override /optimiser@_global_.optimiser: scenes_brief
_target_: asc.training.detection.crnn.CRNNRecipe
name: pretrained
networks: 2  # they are averaged; the first two each hold out a fifth of the data, to fit the thresholds
hidden: 96  # of the GRU, in each direction
dropout: 0.3

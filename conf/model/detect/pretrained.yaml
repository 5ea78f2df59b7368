# A GRU on the first layers of a frozen encoder.
defaults:
  - _self_
  - override /features@_global_.features: pretrained_early
  - override /optimiser@_global_.optimiser: scenes_brief
_target_: asc.training.detection.crnn.CRNNRecipe
name: pretrained
networks: 2  # each is trained without another fifth of the data, which then fits the thresholds
hidden: 96  # of the GRU, in each direction
dropout: 0.3

# Convolutions and a GRU, on scenes that are mixed afresh for every batch.
defaults:
  - _self_
  - override /features@_global_.features: frames
  - override /optimiser@_global_.optimiser: scenes
_target_: asc.training.detection.crnn.CRNNRecipe
name: cnn
networks: 2  # they are averaged; the first two each hold out a fifth of the data, to fit the thresholds
width: 16  # channels of the first layer
hidden: 96  # of the GRU, in each direction
dropout: 0.2
mask_bands: 10.0  # at most this many neighbouring bands are hidden

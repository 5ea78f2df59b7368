# A compact convolutional network on log-mel frames.
defaults:
  - _self_
  - override /features@_global_.features: patches
  - override /optimiser@_global_.optimiser: patches
_target_: asc.training.cnn.CNNRecipe
name: cnn
context: 2  # neighbouring slices on each side
width: 32  # channels of the first layer
blocks: 1  # residual ones, after the first three layers
networks: 1  # more are averaged; unless you give it, little data gets fewer
dropout: 0.3
level_db: 6.0  # the random gain, up or down
equaliser_db: 3.0  # the deviation of the random frequency response
shift_bands: 2.0  # the random shift in pitch
mask_bands: 12.0  # at most this many neighbouring bands are hidden

# The bottleneck paper's DNN as a classifier, on the conventional features.
defaults:
  - _self_
  - override /features@_global_.features: conventional
  - override /optimiser@_global_.optimiser: frames
_target_: asc.training.bottleneck.MLPRecipe
name: mlp
hidden: [256, 256]
context: 0  # neighbouring frames on each side
paper: false  # true: sigmoids on 0-1 inputs, without the four settings below
centring: 0.93  # the share of a window's mean that is taken from its frames
level_db: 10.0  # this and the next two augment FBank inputs only
equaliser_db: 3.0
shift_bands: 2.0

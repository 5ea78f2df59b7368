# The best detector without pretrained weights.
defaults:
  - /model/detect/cnn@_here_
  - _self_
  - override /optimiser@_global_.optimiser: scenes_long
name: scratch
networks: 3

# The best detector without pretrained weights.
defaults:
  - /model/detect/cnn@_here_
  - _self_
name: scratch
networks: 3

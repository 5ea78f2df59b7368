# The most accurate detector: the detection network, fused with one on a pretrained encoder.
defaults:
  - /model/detect/cnn@members.cnn.model
  - /features@members.cnn.features: frames
  - /optimiser@members.cnn.optimiser: scenes_long
  - /model/detect/pretrained@members.pretrained.model
  - /features@members.pretrained.features: pretrained_early
  - /optimiser@members.pretrained.optimiser: scenes_brief
  - _self_
name: best
members:
  cnn:
    model:
      networks: 3

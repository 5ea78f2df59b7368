# The most accurate fusion: model=scratch and a pretrained encoder.
defaults:
  - scratch
  - pretrained@members.pretrained.model
  - /features@members.pretrained.features: pretrained
  - _self_
name: best
members:
  pretrained:
    weight: 4.0

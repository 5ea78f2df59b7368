# The most accurate fusion: model=scratch and a pretrained encoder.
defaults:
  - scratch
  - pretrained@members.pretrained.model
  - /features@members.pretrained.features: pretrained
  - _self_
  - override /features@_global_.features: patches  # as with scratch, so that one sweep can hold both
name: best
members:
  pretrained:
    weight: 4.0

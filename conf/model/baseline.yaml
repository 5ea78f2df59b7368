# The DCASE 2017 baseline: five stacked frames of 40 log-mel bands.
defaults:
  - dnn_cqt
  - _self_
  - override /features@_global_.features: log_mel
name: baseline
hidden: [50, 50]
context: 2

# The DCASE 2017 baseline: five stacked frames of 40 log-mel bands.
defaults:
  - dnn_cqt
  - _self_
  - override /features@_global_.features: log_mel
  - override /optimiser@_global_.optimiser: frames
name: baseline
hidden: [50, 50]
context: 2
vote: false  # true: a clip goes to the class that most of its frames choose

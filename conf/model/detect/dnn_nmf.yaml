# On what stands out from the background.
defaults:
  - /model/dnn_nmf@_here_
  - _self_
  - override /features@_global_.features: foreground
n_components: 256

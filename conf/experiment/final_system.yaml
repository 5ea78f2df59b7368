# The NMF paper's submission: 4 seeds on each fold of two stereo systems, fused.
common:
  paper: true
  model.solver: exact
  model.nu: 10.0
  optimiser: sgd
  data.channels: stereo
  seed: range(4)
sweeps:
  - model: tnmf_as
    model.n_components: 512
  - model: dnn_m
    model.n_components: 1024
fuse:
  - - {model: tnmf_as, model.n_components: 512, data.channels: stereo}
    - {model: dnn_m, model.n_components: 1024, data.channels: stereo}
report:
  skip_absent: true

# Table 1 of the NMF paper, at its settings.
common:
  paper: true
  model.solver: exact
  model.nu: 10.0
  optimiser: sgd
  model.n_components: 256,512,1024
  seed: range(10)
sweeps:
  - model: nmf,tnmf,tnmf_as,dnn_nmf,dnn_m,dnn_cqt
  - model: baseline  # as in the challenge
    features: slaney_mel
    optimiser: adam
    model.vote: true
  - model: tnmf_as,dnn_m
    data.channels: stereo
fuse:
  - - {model: tnmf_as, model.n_components: 512, data.channels: stereo}
    - {model: dnn_m, model.n_components: 1024, data.channels: stereo}
report:
  skip_absent: true
  fuse_seeds: 4

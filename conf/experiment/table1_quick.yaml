# Table 1's rows in minutes: small dictionaries, one seed and the default optimisers.
common:
  paper: true
  model.solver: exact
  model.nu: 10.0
  model.n_components: 32,64
  seed: 0
sweeps:
  - model: nmf,tnmf,tnmf_as,dnn_nmf,dnn_m,dnn_cqt,baseline
  - model: tnmf_as,dnn_m
    data.channels: stereo
fuse:
  - - {model: tnmf_as, model.n_components: 64, data.channels: stereo}
    - {model: dnn_m, model.n_components: 64, data.channels: stereo}
report:
  skip_absent: true

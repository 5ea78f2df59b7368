# Table 1's rows in minutes: small dictionaries, one seed and the default optimisers.
common: model.solver=exact model.nu=10.0 model.n_components=32,64 seed=0
sweeps:
  - model=nmf,tnmf,tnmf_as,dnn_nmf,dnn_m,dnn_cqt,baseline
  - model=tnmf_as,dnn_m data.channels=stereo
report: ["fuse=[['tnmf_as K=64 stereo','dnn_m K=64 stereo']]", skip_absent=true]

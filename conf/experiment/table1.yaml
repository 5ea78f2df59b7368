# Table 1 of the NMF paper, at its settings.
common: model.solver=exact model.nu=10.0 optimiser=sgd model.n_components=256,512,1024 seed=range(10)
sweeps:
  - model=nmf,tnmf,tnmf_as,dnn_nmf,dnn_m,dnn_cqt
  - model=baseline features=slaney_mel optimiser=adam model.vote=true  # as in the challenge
  - model=tnmf_as,dnn_m data.channels=stereo
report: ["fuse=[['tnmf_as K=512 stereo','dnn_m K=1024 stereo']]", fuse_seeds=4, skip_absent=true]

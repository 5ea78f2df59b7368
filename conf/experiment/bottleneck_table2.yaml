# Table 2 of the bottleneck paper: supervised and unsupervised bottleneck features.
common:
  paper: true
  optimiser: frames_brief
sweeps:
  - model: cl_bn
    features: conventional,fbank
    model.hidden: [1024, 512]
    model.bottleneck: 50
  - model: ae_bn
fuse: []

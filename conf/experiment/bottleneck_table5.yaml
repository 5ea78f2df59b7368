# Table 5 of the bottleneck paper: bottleneck features alone, and joined with the conventional ones.
common:
  paper: true
  optimiser: frames_brief
sweeps:
  - model: cl_bn
    features: fbank,fbank_conventional
    model.hidden: [1024, 512, 256]
    model.bottleneck: 150
fuse: []

# Table 4 of the bottleneck paper: the bottleneck's size.
common:
  paper: true
  optimiser: frames_brief
sweeps:
  - model: cl_bn
    model.hidden: [1024, 512, 256]
    model.bottleneck: 30,50,100,150
fuse: []

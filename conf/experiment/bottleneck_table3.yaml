# Table 3 of the bottleneck paper: the number of layers.
common:
  paper: true
  optimiser: frames_brief
sweeps:
  - model: cl_bn
    model.hidden: "[1024],[1024,512],[1024,512,256]"
    model.bottleneck: 50
fuse: []

# Table 1 of the bottleneck paper: an SVM and a DNN on the conventional features.
common:
  paper: true
  optimiser: frames_brief
sweeps:
  - model: svm,mlp
fuse: []

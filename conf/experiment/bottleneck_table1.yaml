# Table 1 of the bottleneck paper: an SVM and a DNN on the conventional features.
common: optimiser.epochs=4
sweeps:
  - model=svm,mlp
report: ["fuse=[]"]

# A Gaussian-kernel SVM on the conventional features.
defaults:
  - _self_
  - override /features@_global_.features: conventional
_target_: asc.training.svm.SVMRecipe
name: svm
svm: nystroem  # or exact: scikit-learn's SVC
cost: 10.0  # libsvm's C
gamma: 0.3  # libsvm's gamma, times the number of inputs
frames: 40000  # a weighted sample of the training frames
landmarks: 512

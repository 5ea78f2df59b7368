# Bottleneck features of a network that learns the classes, and an SVM on them.
defaults:
  - _self_
  - override /features@_global_.features: fbank
  - override /optimiser@_global_.optimiser: frames
_target_: asc.training.bottleneck.BottleneckRecipe
name: cl_bn
target: classes  # or input
hidden: [384, 192]  # the layers before the bottleneck
bottleneck: 64
after: []  # the layers between it and the output
context: 5  # neighbouring frames on each side
paper: false  # true: sigmoids on 0-1 inputs, without the four settings below
centring: 0.93  # the share of a window's mean that is taken from its frames
level_db: 10.0  # this and the next two augment FBank inputs only
equaliser_db: 3.0
shift_bands: 2.0
svm: nystroem  # or exact: scikit-learn's SVC
cost: 10.0  # libsvm's C
gamma: 0.3  # libsvm's gamma, times the number of inputs
frames: 40000  # a weighted sample of the training frames
landmarks: 512

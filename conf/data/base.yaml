# The keys that every dataset has.
root: null  # a dataset's folder or a manifest
fold: 1  # or all: train on everything, without scores
channels: mono  # or stereo: left and right are two examples
frame_seconds: null  # the frame step of .npy spectrograms
decision_seconds: null  # score blocks of this length by vote, instead of whole recordings
validation: false  # score on a part of the training fold, and leave the test fold alone

# The keys that every dataset has.
root: null  # a folder or a label file, or a list of them: [a,b]
layout: auto  # or what gives the labels: folders, subfolders, manifest, annotations or mixed
groups: auto  # or what stays on one side of a test: files, folders, names, or a column's name
label: null  # the column or tier with the labels, where there are several
fold: 1  # or all: train on everything, without scores
channels: mono  # or stereo: left and right are two examples
frame_seconds: null  # the frame step of .npy spectrograms
decision_seconds: null  # score blocks of this length by vote, instead of whole recordings
validation: false  # score on a part of the training fold, and leave the test fold alone

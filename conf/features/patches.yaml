# Log-mel frames for model=cnn, 25 to a slice.
defaults: [mel, _self_]
_target_: asc.features.patches.Patches
n_bands: 64
compression: log
frames: 25
highest: null  # Hz, where the bands end; null follows the training data

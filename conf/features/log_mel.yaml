# The DCASE 2017 baseline's frames: 40 ms with half overlap, each its own slice.
defaults: [mel, _self_]
n_bands: 40
slice_seconds: 0.02
compression: log
normalise: auto  # bring each clip to one level; auto does, unless paper=true

# For task=detect: log-mel frames, eight to a slice. Their pace and their band follow the annotations.
_target_: asc.features.frames.Frames
n_bands: 64

# For task=detect: the level and the texture of what stands out from the background.
_target_: asc.features.foreground.Foreground
n_bands: 64

# For task=detect: each band's level above its background, and how that moves around each slice.
_target_: asc.features.foreground.Foreground
n_bands: 64

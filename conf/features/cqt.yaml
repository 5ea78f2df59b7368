_target_: asc.features.cqt.CQT
sample_rate: 44100
hop: 1323
lowest: 5.0  # Hz; bins go up to half the sample rate
bins_per_octave: 24
filter_scale: 2.0
slice_seconds: 0.5
compression: sqrt  # or fourth_root; or log, which NMF does not take
normalise: true  # bring each clip to one level

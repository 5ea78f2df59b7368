_target_: asc.features.mel.Mel
sample_rate: 44100
hop: 882  # frames are twice as long
n_bands: 128
slice_seconds: 0.5
compression: sqrt  # or fourth_root; or log, which NMF does not take
normalise: true  # bring each clip to one level

# Embeddings in .npy files, features x frames, which may be negative. Give data.frame_seconds.
_target_: asc.features.embeddings.Embeddings
slice_seconds: 0.5
nonnegative: false  # true for the NMF models

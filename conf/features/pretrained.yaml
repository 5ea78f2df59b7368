# A frozen encoder's layers: their means and deviations in each slice.
_target_: asc.features.pretrained.Pretrained
encoder: openai/whisper-small  # a Whisper, wav2vec 2.0 or AST model: its name at Hugging Face, or a folder
revision: null  # a branch, tag or commit; the one that was used is recorded
layers: null  # how many of the first layers run; null suits the family
slice_seconds: 0.5
nonnegative: false  # true for the NMF models
normalise: true  # bring each clip to one level

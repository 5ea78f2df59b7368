# The 40 log-mel bands, then the 50 conventional features.
_target_: asc.features.conventional.FBankConventional
sample_rate: 16000
slice_seconds: 0.032  # the frame's length; frames do not overlap
normalise: auto  # bring each clip to one level; auto does, unless paper=true

# The bottleneck paper's 50 conventional features a frame.
_target_: asc.features.conventional.Conventional
sample_rate: 16000
slice_seconds: 0.032  # the frame's length; frames do not overlap
normalise: auto  # bring each clip to one level; auto does, unless paper=true

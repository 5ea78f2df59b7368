# Speech, music, background, speech+music and speech+background, mixed from the sources at data.root.
# Without data.root the sources are synthetic.
defaults: [base, _self_]

_target_: asc.data.mixtures.mixtures
name: mixtures
train_minutes: null  # 200, or 20 from synthetic sources
test_minutes: null  # 40, or 4 from synthetic sources
decision_seconds: 0.96  # a vote of 30 frames

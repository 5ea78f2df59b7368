# Each band's level, and how it moves around each slice.
defaults: [cqt, _self_]
_target_: asc.features.modulation.Modulation
hop: 441
lowest: 27.5
bins_per_octave: 8
filter_scale: 1.0
compression: fourth_root
span_seconds: 2.0

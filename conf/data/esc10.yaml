# ESC-10: the ten-class subset of ESC-50.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: esc10

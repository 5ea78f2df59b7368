# ESC-50: environmental sounds.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: esc50

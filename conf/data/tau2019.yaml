# TAU Urban Acoustic Scenes 2019, the development set.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: tau2019

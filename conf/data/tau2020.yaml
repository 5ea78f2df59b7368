# TAU Urban Acoustic Scenes 2020 Mobile, the development set.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: tau2020

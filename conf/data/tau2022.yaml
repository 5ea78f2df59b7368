# TAU Urban Acoustic Scenes 2022 Mobile, the development set.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: tau2022

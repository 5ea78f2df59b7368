# TUT Acoustic Scenes 2017, the development set.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: tut2017

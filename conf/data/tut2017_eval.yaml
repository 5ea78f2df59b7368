# TUT Acoustic Scenes 2017: each development training fold, tested on the evaluation set.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: tut2017_eval

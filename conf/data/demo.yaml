# Synthetic scenes, or with data.root any dataset on disk.
defaults: [base, _self_]
_target_: asc.data.sources.demo
name: demo

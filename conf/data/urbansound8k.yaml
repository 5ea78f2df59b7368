# UrbanSound8K: urban sounds.
defaults: [base, _self_]

_target_: asc.data.sources.published
name: urbansound8k

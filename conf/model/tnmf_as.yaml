# Task-driven NMF with adaptive scaling.
defaults: [tnmf, _self_]
name: tnmf_as
scaling: true
rate: 0.0005

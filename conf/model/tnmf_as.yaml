# Task-driven NMF with adaptive scaling.
defaults: [tnmf, _self_]
name: tnmf_as
scaling: true
rate: 0.0005
nu: 0.03  # the paper's 10 overfits small datasets; its experiments keep 10

# The same rows in minutes: small dictionaries, one seed and the default optimiser.
defaults: [table1, _self_]
common: model.solver=exact model.nu=10.0 model.n_components=32,64 seed=0
report: ["fuse=[['tnmf_as K=64 stereo','dnn_m K=64 stereo']]", skip_absent=true]

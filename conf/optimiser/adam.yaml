# The DCASE 2017 baseline's: Keras' default Adam.
defaults: [sgd, _self_]
name: adam
rate: 0.001
epochs: 200
batch_size: 256
momentum: 0.9

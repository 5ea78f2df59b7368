# Bottleneck features of an autoencoder, and an SVM on them.
defaults: [cl_bn, _self_]
name: ae_bn
target: input
hidden: [200, 200]
bottleneck: 40
after: [200, 200]
context: 0
level_db: 0.0
equaliser_db: 0.0
shift_bands: 0.0

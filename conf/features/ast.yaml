# The Audio Spectrogram Transformer, trained on AudioSet. Its accuracy in asc is unmeasured.
defaults: [pretrained, _self_]
encoder: MIT/ast-finetuned-audioset-10-10-0.4593

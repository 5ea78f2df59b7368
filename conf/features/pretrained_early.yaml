# For task=detect: a smaller encoder's first layers, which hear sounds in noise as well as all its layers do.
defaults: [pretrained, _self_]
encoder: openai/whisper-base
layers: 2

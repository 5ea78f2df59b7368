model:
  _target_: asc.training.tnmf.TNMFRecipe
  name: tnmf_as
  n_components: 4
  solver: unrolled
  steps: 10
  divergence: euclidean
  l1: 0.2
  l2: 0.0
  nmf_rounds: 10
  nu: 0.03
  scaling: true
  iterations: 10
  later_iterations: 1
  rate: 0.0005
  epochs: 10
  batch_size: 512
features:
  _target_: asc.features.cqt.CQT
  sample_rate: 4000
  hop: 120
  lowest: 4
  bins_per_octave: 4
  filter_scale: 2.0
  slice_seconds: 0.5
  compression: sqrt
  normalise: true
data:
  root: /data/tones
  fold: 1
  channels: mono
  frame_seconds: null
  decision_seconds: null
  validation: false
  _target_: asc.data.sources.demo
  name: demo
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: 2
seed: 0
calibrate: false

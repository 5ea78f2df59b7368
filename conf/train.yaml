defaults:
  - common
  - data: demo
  - features: cqt  # each model brings its own; the command line has the last word
  - optimiser: adamw  # for the networks
  - model: tnmf_as
  - trainer: default
  - callbacks: none
  - logger: csv
  - _self_
  - experiment: null
  - override hydra/sweeper: tolerant

task: classify  # one label a clip
paper: false  # true: the papers' own handling of level, silence and band
band: auto  # follows the training data; or the highest frequency to hear, in Hz
seed: 0
calibrate: auto  # correct the probabilities, which takes a second fit; auto does so for data.fold=all
output_dir: outputs
checkpoint_seconds: 5  # the least time between two checkpoints, from which a killed job continues
force: false  # retrain runs that are already finished

hydra:
  help:
    header: "Train and score a model: asc train [-m] [GROUP=OPTION] [KEY=VALUE]. With -m, a,b sweeps over values."
  sweep:
    dir: ${output_dir}/.sweeps/${now:%Y%m%d-%H%M%S-%f}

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

task: classify  # one label a clip; tag: any number of them; detect: timed events, which may overlap
paper: false  # true: the papers' own handling of level, silence and band
band: auto  # follows the training data; or the highest frequency to hear, in Hz; or for a detector [LOW,HIGH]
resolution: auto  # of a detector: follows the annotations; or the seconds from one decision to the next
seed: 0
calibrate: auto  # correct the probabilities, which takes a second fit; auto does so for data.fold=all, and to fit thresholds
output_dir: outputs
checkpoint_seconds: 5  # the least time between two checkpoints, from which a killed job continues
force: false  # retrain runs that are already finished

hydra:
  help:
    header: "Train and score a model: asc train [-m] [GROUP=OPTION] [KEY=VALUE]. With -m, a,b sweeps over values."
  sweep:
    dir: ${output_dir}/.sweeps/${now:%Y%m%d-%H%M%S-%f}

defaults:
  - common
  - data: demo  # used only if the command line sets data or one of its keys: the saved models are then scored on it
  - logger: csv
  - _self_

runs: outputs  # a folder with runs at any depth
fuse: null  # all systems; or [a,b], by model, system or settings; or several fusions, [[a,b],[a,c]]; or [] for none
fuse_seeds: null  # all; or how many of each system's lowest seeds are fused
skip_absent: false  # leave out a fusion whose members are not there, instead of stopping

data:
  fold: null  # all recordings; or a number, for that fold's test side
  channels: null  # each model's own

hydra:
  help:
    header: "Tabulate and fuse runs, or score their models on other data: asc evaluate runs=DIR [KEY=VALUE]."
    template: |
      ${hydra.help.header}

      data= and logger= take the options that `asc train --help` lists. Settings:

      $CONFIG

# What training and evaluating share. Hydra makes no folders or logs: a run has its own.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

cache_dir: ${oc.env:ASC_CACHE_DIR,'~/.cache/asc'}

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: .
  job:
    chdir: false
  help:
    template: |
      ${hydra.help.header}

      Groups and their options:

      $APP_CONFIG_GROUPS
      Settings:

      $CONFIG

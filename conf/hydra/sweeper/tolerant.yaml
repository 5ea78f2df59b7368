_target_: hydra_plugins.asc_sweeper.TolerantSweeper
max_batch_size: 1000  # jobs that are launched at once: by default a Slurm array holds 1001
params: null

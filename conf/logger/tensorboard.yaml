# Needs `pip install ".[tensorboard]"`. It writes to curves/tensorboard in the run's folder.
_target_: lightning.pytorch.loggers.TensorBoardLogger
name: tensorboard
default_hp_metric: false

# Holds out a fifth of the training side, stops when its loss has stopped falling, and keeps the best weights.
early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: val_loss  # or val_accuracy, with mode: max
  mode: min
  patience: 5  # epochs
best_weights:
  _target_: asc.training.callbacks.KeepBestWeights
  monitor: ${..early_stopping.monitor}
  mode: ${..early_stopping.mode}

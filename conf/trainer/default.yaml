# Any other argument of Lightning's Trainer may be added: trainer.max_steps=100.
accelerator: cpu
devices: 1  # more share each batch, with DDP
max_epochs: null  # replaces the epochs of every stage

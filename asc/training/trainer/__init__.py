"""Lightning's Trainer, as each stage of a job gets it."""

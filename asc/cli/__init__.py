"""All of Hydra and argument parsing."""

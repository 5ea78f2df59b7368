"""From Hydra's command line and configuration to typed settings."""

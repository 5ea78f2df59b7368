_target_: asc.tracking.settings.Tracking
name: wandb
project: asc
entity: null
group: null  # by default one group a command
offline: false  # without a key or a network it logs offline anyway
upload_audio: false  # attach the sound of misclassified clips

"""What `logger=wandb` is told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tracking:
    project: str
    entity: str | None
    group: str
    offline: bool
    upload_audio: bool

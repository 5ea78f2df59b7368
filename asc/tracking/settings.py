"""What `logger=wandb` is told."""

import re
from dataclasses import dataclass

from asc.errors import UserError, check_choice


@dataclass
class Tracking:
    project: str
    entity: str | None
    group: str
    offline: bool
    upload_audio: bool

    def __post_init__(self) -> None:
        # Hydra reads logger.project=2017 as a number.
        self.project, self.group = str(self.project), str(self.group)
        self.entity = None if self.entity is None else str(self.entity)
        check_choice("logger.offline", self.offline, (True, False))
        check_choice("logger.upload_audio", self.upload_audio, (True, False))
        if not re.fullmatch(r"[^/\\#?%:]{1,128}", self.project):
            raise UserError(f"logger.project={self.project} is not valid. W&B takes 1 to 128 characters but /\\#?%:")

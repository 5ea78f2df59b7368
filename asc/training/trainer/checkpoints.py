"""Checkpoints, from which a killed job continues to the same numbers."""

import logging
import os
import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from asc.errors import UserError
from asc.models.saved import load_tensors, save_tensors

LEAST_TRAINING_RATIO = 50  # of the time between two checkpoints to the time that one takes

log = logging.getLogger(__name__)


class TensorCheckpointIO(TorchCheckpointIO):
    """Writes a checkpoint whole or not at all, and executes nothing when it reads one."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_tensors(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        # It may hold all the activations. On Windows, a mapped file could not be replaced by the next one.
        return load_tensors(Path(path), mapped=os.name == "posix")


class Resumption(Checkpoint):
    """Saves a stage at the end of an epoch, once `seconds` have passed, and its result if it took that long."""

    def __init__(self, path: Path | None, seconds: float) -> None:
        self.path, self.seconds = path, seconds
        self.due = time.monotonic() + seconds
        self.restored: dict[str, Any] | None = None

    def stored(self) -> dict[str, Any] | None:
        """The checkpoint that an earlier job left."""
        try:
            return TensorCheckpointIO().load_checkpoint(self.path) if self.path and self.path.exists() else None
        except UserError:
            log.warning("%s is damaged or holds other objects than tensors, so its stage starts again.", self.path)
            return None

    def save_result(self, result: dict[str, Any]) -> None:
        if self.path and (self.path.exists() or time.monotonic() >= self.due):
            save_tensors(result, self.path)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # After the last epoch there is nothing to continue, and the result is saved instead.
        if self.path and not trainer.fit_loop.done and trainer.strategy.broadcast(time.monotonic() >= self.due):
            start = time.monotonic()
            trainer.save_checkpoint(self.path)
            spent = time.monotonic() - start
            self.due = start + (self.seconds and max(self.seconds, LEAST_TRAINING_RATIO * spent))

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["resumption"] = {"random": random_state(pl_module.device), "logged": dict(trainer.callback_metrics)}

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self.restored = checkpoint["resumption"]

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """With `max_steps`, Lightning would end the saved epoch a second time. So that is hidden while it restores."""
        if self.restored:
            self.max_steps, trainer.fit_loop.epoch_loop.max_steps = trainer.max_steps, -1

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.restored:
            trainer.fit_loop.epoch_loop.max_steps = self.max_steps
            set_random_state(self.restored["random"], pl_module.device)
            # Lightning steps these after it has saved.
            for config in trainer.lr_scheduler_configs:
                if (
                    config.reduce_on_plateau
                    and config.interval == "epoch"
                    and not trainer.current_epoch % config.frequency
                ):
                    config.scheduler.step(self.restored["logged"][config.monitor])


def random_state(device: torch.device) -> list[torch.Tensor]:
    return [torch.get_rng_state(), *([torch.cuda.get_rng_state(device)] if device.type == "cuda" else [])]


def set_random_state(state: list[torch.Tensor], device: torch.device) -> None:
    torch.set_rng_state(state[0])
    if device.type == "cuda" and state[1:]:
        torch.cuda.set_rng_state(state[1], device)

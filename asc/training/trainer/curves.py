"""A stage's progress bar and its curves."""

import math
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from asc.errors import UserError


class Curves(Callback):
    """Averages what `training_step` returns over each epoch, and logs it as `<stage>/<key>`.

    This is far cheaper than calling `self.log` on each of these models' very short steps.
    """

    def __init__(self, stage: str, bar: bool = True) -> None:
        self.stage = stage
        self.disable = None if bar else True  # with None, tqdm draws only on a terminal
        self.rows: list[dict[str, float]] = []
        self.outputs: list[dict[str, torch.Tensor]] = []

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar = tqdm(
            desc=self.stage, total=trainer.estimated_stepping_batches, leave=False, unit="step", disable=self.disable
        )

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        self.outputs.append(outputs)
        self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        means = {key: torch.stack([step[key] for step in self.outputs]).mean().item() for key in self.outputs[0]}
        self.outputs.clear()
        if not math.isfinite(means["loss"]):
            raise UserError(f"The {self.stage} stage diverged: its loss is {means['loss']}. Lower its rate.")
        self.bar.set_postfix(means, refresh=False)
        curves = {f"{self.stage}/{key}": value for key, value in means.items()}
        self.rows.append(curves)
        for logger in trainer.loggers:
            logger.log_metrics({**curves, "epoch": trainer.current_epoch + 1}, trainer.global_step)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()

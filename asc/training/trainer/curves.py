"""A stage's progress bar and its curves."""

import math
from collections.abc import Sequence
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger

from asc.errors import UserError
from asc.progress import Progress


class Curves(Callback):
    """Logs a row an epoch, as `<stage>/<key>`: the means of what `training_step` returns, and the validation's values.

    This is far cheaper than calling `self.log` on each of these models' very short steps.
    """

    def __init__(self, stage: str, bar: bool, monitored: bool) -> None:
        self.stage, self.has_bar, self.monitored = stage, bar, monitored
        self.rows: list[tuple[dict[str, float], int]] = []  # each with its step
        self.sums: dict[str, Any] = {}
        self.steps = 0  # in this epoch
        self.validation: dict[str, float] = {}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.write(trainer.loggers, self.rows)  # those from a checkpoint
        total, done = trainer.estimated_stepping_batches, trainer.global_step
        self.bar = Progress(self.stage, total, "step", done, shown=self.has_bar and trainer.is_global_zero)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        self.sums = {key: self.sums.get(key, 0) + value.detach() for key, value in outputs.items()}
        self.steps += 1
        self.bar.update()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self.validation = {key: each.item() for key, each in trainer.callback_metrics.items() if "val" in key}

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        means = {key: trainer.strategy.reduce(total / self.steps).item() for key, total in self.sums.items()}
        if not math.isfinite(means["loss"]):
            raise UserError(f"The {self.stage} stage diverged: its loss is {means['loss']}. Lower its rate.")
        if self.monitored or any(each.reduce_on_plateau for each in trainer.lr_scheduler_configs):
            pl_module.log_dict({f"train_{key}": value for key, value in means.items()}, logger=False)
        values = means | self.validation
        self.sums, self.steps, self.validation = {}, 0, {}
        self.bar.set_postfix(values, refresh=False)
        row = {f"{self.stage}/{key}": value for key, value in values.items()}
        self.rows.append(({**row, "epoch": trainer.current_epoch + 1}, trainer.global_step))
        self.write(trainer.loggers, self.rows[-1:])

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]

    @staticmethod
    def write(loggers: Sequence[Logger], rows: Sequence[tuple[dict[str, float], int]]) -> None:
        for row, step in rows:
            for logger in loggers:
                logger.log_metrics(row, step)

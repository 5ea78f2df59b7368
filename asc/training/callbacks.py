"""Callbacks that users may choose."""

import math
from typing import Any

from lightning import Callback, LightningModule, Trainer

from asc.errors import UserError, check_choice


class KeepBestWeights(Callback):
    """Ends each stage with the weights of its best epoch, where Lightning would keep the last.

    Args:
        monitor: The name of a logged value.
        mode: Whether its `min` or its `max` is the best.

    Example:
        Trainer(callbacks=[EarlyStopping("val_loss"), KeepBestWeights("val_loss")])
    """

    def __init__(self, monitor: str = "val_loss", mode: str = "min") -> None:
        check_choice("mode", mode, ("min", "max"))
        self.monitor, self.sign = monitor, 1 if mode == "min" else -1
        self.best: dict[str, Any] = {"score": math.inf, "weights": None}

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if "val" in self.monitor and not trainer.sanity_checking:
            self._keep_if_best(trainer, pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if "val" not in self.monitor:
            self._keep_if_best(trainer, pl_module)

    def _keep_if_best(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.monitor not in (logged := trainer.callback_metrics):
            raise UserError(f"A callback monitors {self.monitor}, and this stage logs only: {', '.join(logged)}.")
        if (score := self.sign * logged[self.monitor].item()) < self.best["score"]:
            self.best = {"score": score, "weights": {key: each.clone() for key, each in pl_module.state_dict().items()}}

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.best["weights"]:
            pl_module.load_state_dict(self.best["weights"])

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict


def watches_validation(watcher: object) -> bool:
    """Of a callback or a scheduler, by its `monitor` or its hooks. Lightning's own use such hooks to show progress."""
    if monitor := getattr(watcher, "monitor", None):
        return "val" in str(monitor)
    if not isinstance(watcher, Callback) or type(watcher).__module__.startswith("lightning."):
        return False
    hooks = (name for name in dir(Callback) if name.startswith("on_validation"))
    return any(getattr(type(watcher), name) is not getattr(Callback, name) for name in hooks)

"""A stage's optimiser and learning-rate schedule: its own, or the user's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Annotated, Any

from lightning import Trainer
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from asc.errors import UserError
from asc.settings import Settings, one_of


@dataclass(frozen=True)
class Scheduler(Settings):
    """A scheduler of torch's kind, and when Lightning steps it."""

    key_prefix = "scheduler."

    make: partial[Any]  # takes the optimiser
    interval: Annotated[str, one_of("epoch", "step")] = "epoch"
    monitor: str | None = None  # the logged value that ReduceLROnPlateau watches


def scheduled(
    optimiser: Optimizer, trainer: Trainer, given: Scheduler | None, default: Callable[[int, float], float] | None
) -> dict[str, Any]:
    """What `configure_optimizers` returns. `default` gives the rate's factor from the steps done and their total."""
    if given is None:
        if default is None:
            return {"optimizer": optimiser}
        total = trainer.estimated_stepping_batches
        schedule = {"scheduler": LambdaLR(optimiser, lambda done: default(done, total)), "interval": "step"}
    elif "total_steps" in signature(given.make.func).parameters.keys() - given.make.keywords.keys():
        scheduler = made(given.make, optimiser, total_steps=trainer.estimated_stepping_batches)
        schedule = {"scheduler": scheduler, "interval": "step"}
    else:
        schedule = {"scheduler": made(given.make, optimiser), "interval": given.interval, "monitor": given.monitor}
        if "val" in (given.monitor or "") and given.interval == "epoch":
            schedule["frequency"] = trainer.check_val_every_n_epoch or 1
    return {"optimizer": optimiser, "lr_scheduler": schedule}


def made(factory: partial[Any], subject: object, **defaults: object) -> Any:
    """A user's optimiser for some parameters, or scheduler for an optimiser."""
    try:
        return factory(subject, **{**defaults, **factory.keywords})
    except (TypeError, ValueError) as error:
        raise UserError(f"{factory.func.__name__} cannot be made from {factory.keywords}: {error}") from error

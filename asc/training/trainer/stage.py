"""Trains one LightningModule in a Trainer of its own."""

import logging
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from lightning import LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from asc.errors import UserError
from asc.training.datamodule import SliceDataModule
from asc.training.trainer.curves import Curves
from asc.training.trainer.settings import TrainerSettings

DEFAULTS = {
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "enable_progress_bar": False,
    "log_every_n_steps": 1,
}


@dataclass(frozen=True)
class Stage:
    name: str  # before the names of its curves
    module: LightningModule
    data: SliceDataModule
    epochs: int
    settings: TrainerSettings

    def fit(self, loggers: Sequence[Logger]) -> Trainer:
        settings, device = self.settings, self.data.labels.device
        curves = Curves(self.name, bar="enable_progress_bar" not in settings.others)
        with _quietly(), _blaming(settings, MisconfigurationException):
            with _blaming(settings, TypeError, ValueError):
                trainer = Trainer(
                    **{**DEFAULTS, **settings.others},
                    accelerator=device.type,
                    devices=1 if device.index is None else [device.index],
                    precision=settings.precision,  # type: ignore[arg-type]
                    max_epochs=settings.epochs(self.epochs, len(self.data.train_dataloader())),
                    min_epochs=settings.min_epochs,
                    min_steps=settings.min_steps,
                    logger=list(loggers) or False,
                    callbacks=[curves],
                    # Left to detect Slurm, Lightning would take a sweep's jobs for the ranks of one.
                    plugins=[LightningEnvironment()],
                )
            with _stopping_on_signals(trainer):
                trainer.fit(self.module.train(), datamodule=self.data)
        if not curves.rows:
            raise UserError(f"The {self.name} stage took no step. Raise the limit in {settings}.")
        self.module.to(device).eval()  # Lightning leaves it on the CPU
        return trainer


@contextmanager
def _blaming(settings: TrainerSettings, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise UserError(f"Lightning cannot train with {str(settings) or 'these settings'}: {error}") from error


@contextmanager
def _stopping_on_signals(trainer: Trainer) -> Iterator[None]:
    """Lightning answers Ctrl-C with a silent exit, and SIGTERM, which schedulers send, with the status of success."""
    try:
        yield
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise stop.__context__ from None
        raise
    finally:
        if trainer.received_sigterm:
            raise SystemExit(128 + signal.SIGTERM)


@contextmanager
def _quietly() -> Iterator[None]:
    for name in ("lightning.pytorch", "lightning.fabric", "lightning_utilities"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        yield

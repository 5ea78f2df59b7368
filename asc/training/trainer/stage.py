"""Trains one LightningModule in a Trainer of its own."""

import logging
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from asc.errors import UserError
from asc.training.datamodule import SliceDataModule
from asc.training.trainer.checkpoints import Resumption, TensorCheckpointIO, random_state, set_random_state
from asc.training.trainer.curves import Curves
from asc.training.trainer.ddp import Synchronisation, ddp_strategy
from asc.training.trainer.settings import TrainerSettings

UNTYPED_MISTAKES = ("Early stopping conditioned on", "`val_check_interval`")  # in errors of general types

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    name: str  # before the names of its curves
    module: LightningModule
    data: SliceDataModule
    epochs: int
    settings: TrainerSettings
    seed: int
    checkpoint: Path | None

    @property
    def is_shared(self) -> bool:
        """Whether all ranks train it. Without parameters to descend on, rank 0 runs it alone."""
        return self.settings.world_size > 1 and any(each.requires_grad for each in self.module.parameters())

    def fit(self, loggers: Sequence[Logger]) -> int:
        """Train, or continue from the checkpoint. Returns the number of steps."""
        device, own = self.data.device, self.settings.callbacks()
        resumption = Resumption(self.checkpoint, self.settings.checkpoint_seconds)
        if "finished" in (stored := resumption.stored() or {}):
            self.module.load_state_dict(stored["state_dict"])
            set_random_state(stored["random"], device)
            Curves.write(loggers, stored["finished"])
            for logger in loggers:
                logger.save()
            self.module.eval()
            return stored["finished"][-1][1]
        with _quietly(), _blaming(self.settings, MisconfigurationException):
            with _blaming(self.settings, TypeError, ValueError):
                trainer, curves = self._trainer(loggers, own, resumption)
            if stored and trainer.is_global_zero:
                log.info("The %s stage continues after epoch %d.", self.name, stored["epoch"] + 1)
            with _stopping_on_signals(trainer):
                trainer.fit(self.module.train(), datamodule=self.data, ckpt_path=self.checkpoint if stored else None)
        if not curves.rows:
            raise UserError(f"The {self.name} stage took no step. Raise the limit in {self.settings}.")
        self.data.trainer = None
        self.module.to(device).eval()  # Lightning leaves it on the CPU
        if trainer.is_global_zero:
            weights = self.module.state_dict()
            resumption.save_result({"finished": curves.rows, "state_dict": weights, "random": random_state(device)})
        return trainer.global_step

    def _trainer(
        self, loggers: Sequence[Logger], own: list[Callback], resumption: Resumption
    ) -> tuple[Trainer, Curves]:
        settings, device = self.settings, self.data.device
        arguments: dict[str, Any] = {
            "enable_model_summary": False,
            "enable_progress_bar": any(isinstance(each, ProgressBar) for each in own),
            "log_every_n_steps": 1,
            "num_sanity_val_steps": 0,  # TNMF has no classifier before its first epoch
            **settings.others,
            "enable_checkpointing": True,
            "accelerator": device.type,
            "devices": 1 if device.index is None else [device.index],
            "precision": settings.precision,
            "max_epochs": settings.epochs(self.epochs, len(self.data.train_dataloader())),
            "min_epochs": settings.min_epochs,
            "min_steps": settings.min_steps,
            "logger": list(loggers) or (DummyLogger() if own else False),
            # Left to detect Slurm, Lightning would take a sweep's jobs for the ranks of one.
            "plugins": [TensorCheckpointIO(), LightningEnvironment()],
        }
        if not self.data.split.validation:
            arguments["limit_val_batches"] = 0
        if self.checkpoint:
            arguments.setdefault("default_root_dir", folder := self.checkpoint.parents[1])
            for each in own:
                if isinstance(each, ModelCheckpoint) and each.dirpath is None:
                    each.dirpath = str(folder / "checkpoints" / self.name.replace(" ", "-"))
        bar = not arguments["enable_progress_bar"] and "enable_progress_bar" not in settings.others
        curves = Curves(self.name, bar, monitored=bool(own))
        callbacks = [curves, *own, resumption]
        if self.is_shared:
            callbacks.insert(0, Synchronisation(self.seed))
            arguments |= {"devices": settings.local_size, "num_nodes": settings.num_nodes}
            arguments |= {"strategy": ddp_strategy(settings.local_size), "plugins": [TensorCheckpointIO()]}
        return Trainer(**arguments, callbacks=callbacks), curves


@contextmanager
def _blaming(settings: TrainerSettings, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, kinds) or any(each in str(error) for each in UNTYPED_MISTAKES):
            raise UserError(f"Lightning cannot train with {str(settings) or 'these settings'}: {error}") from error
        raise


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

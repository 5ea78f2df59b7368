"""What a recipe is handed to run its stages with: Trainers, a stopwatch and a cache."""

import logging
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any, Protocol

import torch
from filelock import FileLock
from lightning import LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch import Tensor

from asc.errors import UserError, check_choice, check_range
from asc.features.extractor import CPU
from asc.files import digest
from asc.models.classifier import Classifier
from asc.models.saved import load_tensors, save_tensors
from asc.training.datamodule import SliceDataModule
from asc.training.devices import choose_device
from asc.training.progress import Progress

FIXED = {
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "enable_progress_bar": False,
    "log_every_n_steps": 1,
}
RESERVED = ("logger", "callbacks", "plugins", "strategy")
PRECISIONS = (32, "32-true", "bf16-mixed", "16-mixed")  # the others would convert the weights, which stages share

log = logging.getLogger(__name__)


class Recipe(Protocol):
    """How a model is trained: the class that `model._target_` names, with the other keys as its arguments."""

    def fit(self, data: SliceDataModule, job: "Job") -> Classifier: ...


def check_trainer(settings: dict[str, Any]) -> None:
    for key in settings:
        check_choice("trainer.KEY", key, [name for name in signature(Trainer).parameters if name not in RESERVED])
    check_choice("trainer.precision", settings.get("precision", 32), PRECISIONS)
    if settings["devices"] not in (1, "auto") or settings.get("num_nodes", 1) != 1:
        raise UserError(
            "These models are small, so a job runs on one device. Keep trainer.devices=1 and run a parallel sweep, "
            "which spreads its jobs over the GPUs: -m hydra/launcher=joblib hydra.launcher.n_jobs=2 data.fold=1,2,3,4"
        )
    check_choice("trainer.accelerator", settings["accelerator"], ("cpu", "auto", "gpu", "cuda"))
    if settings["max_epochs"] is not None:
        check_range("trainer.max_epochs", settings["max_epochs"], 1, 100_000, whole=True)
    if settings.get("min_epochs") is not None:
        check_range("trainer.min_epochs", settings["min_epochs"], 0, settings["max_epochs"] or 100_000, whole=True)
    if settings.get("min_steps") is not None:
        check_range("trainer.min_steps", settings["min_steps"], 0, 10**9, whole=True)


@dataclass
class Job:
    seed: int
    trainer: dict[str, Any]  # arguments of each Trainer
    cache_dir: Path
    fingerprint: str = ""  # of the training slices and of the source code
    prefix: str = ""  # before the names of the stages of a fusion's member
    number: int = 0  # in its sweep
    not_before: float = 0.0  # stages that were cached before this time are redone
    loggers: list[Logger] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    given: frozenset[str] = frozenset()  # the keys that the user set

    @property
    def device(self) -> torch.device:
        """Where its slices and models are."""
        return choose_device(self.trainer["accelerator"], self.number)

    def cannot_obey(self, key: str, why: str) -> None:
        """Say that a setting is not met, if the user gave it. A default may bend to the data in silence."""
        if key in self.given:
            log.warning("%s%s cannot be met: %s.", self.prefix, key, why)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage and give it its own random numbers, the same whether or not earlier ones came from the cache."""
        torch.manual_seed(int(digest(self.seed, name)[:15], 16))
        start = time.perf_counter()
        yield
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        self.seconds[self.prefix + name] = self.seconds.get(self.prefix + name, 0.0) + time.perf_counter() - start

    def shared(self, name: str, settings: object, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        """A stage whose result every job with the same slices, seed and JSON-like `settings` reuses.

        Its tensors come back on the CPU.
        """
        path = (
            self.cache_dir / "stages" / f"{name}-{digest(self.fingerprint, self.seed, self.device.type, settings)}.pt"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.stage(name), FileLock(path.with_suffix(".lock")):
            if path.exists() and path.stat().st_mtime >= self.not_before:
                with suppress(UserError):  # a damaged file is redone
                    return load_tensors(path)
            result = {key: value.cpu() for key, value in compute().items()}
            save_tensors(result, path)
            return result

    def fit(self, name: str, module: LightningModule, data: SliceDataModule, epochs: int) -> None:
        """Train a module in a Trainer of its own, inside a stage. Its curves are logged under `name`."""
        least_epochs, least_steps = (self.trainer.get(key) or 0 for key in ("min_epochs", "min_steps"))
        epochs = max(epochs, least_epochs, -(-least_steps // len(data.train_dataloader())))
        settings = {**FIXED, **self.trainer, "max_epochs": self.trainer["max_epochs"] or epochs}
        settings.update(accelerator=self.device.type, devices=1 if self.device == CPU else [self.device.index])
        progress = Progress(self.prefix + name, bar="enable_progress_bar" not in self.trainer)
        with _without_adverts():
            # Left to detect Slurm, Lightning would take a sweep's jobs for the ranks of one.
            alone = LightningEnvironment()
            with self._blaming_settings(MisconfigurationException, TypeError, ValueError):
                trainer = Trainer(**settings, logger=self.loggers or False, callbacks=[progress], plugins=[alone])
            with self._blaming_settings(MisconfigurationException), _stopping_on_signals(trainer):
                trainer.fit(module.train(), datamodule=data)
        if not progress.steps:
            raise UserError(f"The {progress.stage} stage took no step. Raise the limit in {self._trainer_settings}.")
        if trainer.global_step < least_steps:
            self.cannot_obey("trainer.min_steps", f"another limit ended the training after {trainer.global_step} steps")
        if trainer.precision == "bf16-mixed" != self.trainer.get("precision"):
            self.cannot_obey("trainer.precision", "on a CPU, Lightning takes bf16-mixed for 16-mixed")
        module.to(self.device).eval()  # Lightning leaves it on the CPU

    @property
    def _trainer_settings(self) -> str:
        return " ".join(f"trainer.{key}={value}" for key, value in self.trainer.items() if value is not None)

    @contextmanager
    def _blaming_settings(self, *kinds: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            raise UserError(f"Lightning cannot train with {self._trainer_settings}: {error}") from error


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
def _without_adverts() -> Iterator[None]:
    for name in ("lightning.pytorch", "lightning.fabric", "lightning_utilities"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        yield

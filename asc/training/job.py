"""What a recipe is handed to run its stages with: Trainers, a stopwatch and a cache."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import torch
from filelock import FileLock
from lightning import LightningModule
from lightning.pytorch.loggers import Logger
from torch import Tensor

from asc.errors import UserError
from asc.files import derived_seed, digest
from asc.models.saved import load_tensors, save_tensors
from asc.training.datamodule import SliceDataModule
from asc.training.trainer.devices import choose_device
from asc.training.trainer.ranks import Ranks
from asc.training.trainer.settings import TrainerSettings
from asc.training.trainer.stage import Stage

log = logging.getLogger(__name__)


@dataclass
class Job:
    """Runs the stages of one model's training. asc makes it, and a recipe's `fit` is given it.

    Args:
        seed: Each stage's random numbers follow from it and the stage's name.
        trainer: The settings of each stage's Trainer.
        cache_dir: Holds the shared stages.

    Example:
        with job.stage("network"):
            job.fit("network", module.to(job.device), data.batched(256), epochs=10)
    """

    seed: int
    trainer: TrainerSettings
    cache_dir: Path
    number: int = 0  # in its sweep
    not_before: float = 0.0  # results from before this time are made again
    fingerprint: str = ""  # of the training slices and of the source code
    prefix: str = ""  # before the names of the stages of a fusion's member
    given: frozenset[str] = frozenset()  # the keys that the user set
    is_repeat: bool = False  # of a fit whose notes on those keys have been shown
    checkpoints: Path | None = None  # their folder
    ranks: Ranks | None = None
    fits: Counter[str] = field(default_factory=Counter)  # by stage
    loggers: list[Logger] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def device(self) -> torch.device:
        """Where its slices and models are."""
        return choose_device(self.trainer.accelerator, self.number if self.trainer.world_size == 1 else 0)

    def cannot_obey(self, key: str, why: str) -> None:
        """Say that a setting is not met, if the user gave it. A default may adapt to the data in silence."""
        if key in self.given and not self.is_repeat:
            log.warning("%s%s cannot be met: %s.", self.prefix, key, why)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage and give it its own random numbers, the same whether or not earlier ones came from the cache."""
        torch.manual_seed(derived_seed(self.seed, name))
        start = time.perf_counter()
        yield
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        self.seconds[self.prefix + name] = self.seconds.get(self.prefix + name, 0.0) + time.perf_counter() - start

    def shared(self, name: str, settings: object, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        """A stage whose tensors, on the CPU, every job with the same slices, seed and JSON-like `settings` reuses."""
        key = digest(self.fingerprint, self.seed, self.device.type, settings)
        path = self.cache_dir / "stages" / f"{name}-{key}.pt"
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.stage(name), FileLock(path.with_suffix(".lock")):
            if path.exists() and path.stat().st_mtime >= self.not_before:
                with suppress(UserError):  # a damaged file is made again
                    return load_tensors(path)
            result = {key: value.cpu() for key, value in compute().items()}
            save_tensors(result, path)
            return result

    def fit(self, name: str, module: LightningModule, data: SliceDataModule, epochs: int) -> None:
        """Train a module in a Trainer of its own, inside a stage. Its curves are logged under `name`."""
        self.fits[name := self.prefix + name] += 1
        checkpoint = self.checkpoints and self.checkpoints / f"{digest(name, self.fits[name])}.ckpt"
        stage = Stage(name, module, data, epochs, self.trainer, self.seed, checkpoint)
        with self.ranks.sharing(stage) if self.ranks and stage.is_shared else nullcontext():
            steps = stage.fit(self.loggers)
        if steps < (self.trainer.min_steps or 0):
            self.cannot_obey("trainer.min_steps", f"another limit ended the training after {steps} steps")
        if self.trainer.precision == "16-mixed" and self.device.type == "cpu":
            self.cannot_obey("trainer.precision", "on a CPU, Lightning takes bf16-mixed for 16-mixed")

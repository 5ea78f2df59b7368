"""What every built-in recipe is. One of your own needs only `fit`."""

from collections.abc import Collection, Iterator
from typing import Self

from asc.features.front_end import FrontEnd
from asc.models.classifier import Classifier
from asc.settings import Settings
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.trainer.settings import TrainerSettings

Unused = Iterator[tuple[str, str]]  # keys with spaces between them, and the reason


class Recipe(Settings):
    """How a model is trained: the class that `model._target_` names, with the other keys as its fields."""

    key_prefix = "model."
    uses_gradient_descent = True

    def fit(self, data: SliceDataModule, job: Job) -> Classifier:
        raise NotImplementedError

    def brief(self, given: Collection[str]) -> Self:
        """For little data beside a pretrained encoder, where more work gains nothing. The `given` keys stay."""
        return self

    def unused_keys(self, front_end: FrontEnd, trainer: TrainerSettings) -> Unused:
        """The `model` keys that its other settings leave without effect."""
        yield from ()

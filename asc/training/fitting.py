"""Fits a model's members on one split, and tests the model."""

import inspect
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median_low
from typing import Annotated, Any

import torch

from asc.code_version import code_digest
from asc.data.recording import Recording, Split
from asc.evaluation.predictions import Predictions
from asc.evaluation.scoring import check_scores, predict_recordings
from asc.features.extractor import Extractor
from asc.files import digest
from asc.models.member import Member
from asc.models.model import Model
from asc.models.saved import classifier_of_kind
from asc.settings import Settings, between
from asc.tasks import Task
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.narrowband import pays_for_copies
from asc.training.recipe import Recipe
from asc.training.survey import Survey, survey
from asc.windows import SILENCE_DB

CHECKED_ROWS = 64
FLOOR = 1 / 15  # of chance: the least probability that a member of a fusion gives a class
BELOW_USUAL_DB = 30  # where the training recordings are very quiet, silence starts this far below them
DECIDING_CODE = ("audio", "spectrograms", "windows", "scores", "features", "nn", "tasks", "models", "training")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MemberSettings(Settings):
    name: str
    recipe: Recipe
    extractor: Extractor
    weight: Annotated[float, between(0.01, 100)] = 1.0
    given: frozenset[str] = frozenset()  # the keys that the user set, such as `optimiser.epochs`
    narrowband: bool = False  # it also trains on copies with a narrower band

    def __post_init__(self) -> None:
        super().__post_init__()
        Extractor.from_description(self.extractor.describe())  # a plug-in that could not be loaded again fails now

    def fitted_to(self, found: Survey, top: float | None, split: Split) -> "MemberSettings":
        if not self.extractor.follows_band:
            return self
        extractor = found.fitted(self.extractor, top, may_slow="features.sample_rate" not in self.given)
        narrowband = extractor.slowdown == 1 and pays_for_copies(split, found.clip_seconds)
        return replace(self, extractor=extractor, narrowband=narrowband)


@dataclass(frozen=True)
class ModelSettings:
    """All that says how to train a model."""

    name: str
    members: Sequence[MemberSettings]
    task: Task
    decision_seconds: float | None
    own_parts: Sequence[Callable[..., Any]] = ()  # the classes of the user's callbacks, optimisers and schedulers
    band: float | None = None  # the top of it in Hz, if the user gave it

    @cached_property
    def source(self) -> str:
        """Stands for the code that decides a run's numbers: the package's, and the files of a plug-in's classes."""
        classes = [type(part) for member in self.members for part in (member.recipe, member.extractor.front_end)]
        return code_digest(DECIDING_CODE, {Path(inspect.getfile(each)) for each in [*classes, *self.own_parts]})

    def fitted_to(self, split: Split, job: Job) -> "ModelSettings":
        """With the members' cleaning fitted to the training side."""
        if not any(member.extractor.follows_band for member in self.members):
            return self
        found = survey(split.train, job)
        members = [member.fitted_to(found, self.band, split) for member in self.members]
        if not (self.band or job.number):
            for line in dict.fromkeys(filter(None, (found.line(member.extractor) for member in members))):
                log.warning(line)
        return replace(self, members=members)

    def load_data(self, split: Split, classes: list[str], job: Job) -> list[SliceDataModule]:
        """Each member's. Those with equal front ends share one."""
        modules = {
            extractor: SliceDataModule(
                split, classes, extractor, job.cache_dir, job.device, self.task, self.decision_seconds, narrowband
            )
            for extractor, narrowband in {member.extractor: member.narrowband for member in self.members}.items()
        }
        for module in modules.values():
            module.setup()
        return [modules[member.extractor] for member in self.members]

    def fit(self, data: Sequence[SliceDataModule], job: Job) -> Model:
        members = [self._fit(*pair, job) for pair in zip(self.members, data, strict=True)]
        # The papers' fusion has no floor, and a sum of linear models keeps its exact explanation.
        if len(members) > 1 and not all(member.classifier.explains_exactly for member in members):
            floor = FLOOR / len(data[0].classes)
            members = [replace(member, floor=floor if member.extractor.cleaning else 0.0) for member in members]
        return Model(members, self.task)

    def test(
        self, model: Model, data: Sequence[SliceDataModule]
    ) -> tuple[Predictions, list[Recording], list[Predictions]]:
        return predict_recordings(model, [each.test for each in data], data[0].split.test, self.decision_seconds)

    def validation_accuracy(self, model: Model, data: Sequence[SliceDataModule]) -> float:
        slices, recordings = [each.validation for each in data], data[0].split.validation
        return float(predict_recordings(model, slices, recordings, self.decision_seconds)[0].correct.mean())

    def _fit(self, settings: MemberSettings, data: SliceDataModule, job: Job) -> Member:
        # Callbacks and schedulers may choose by the validation.
        fingerprint = digest(
            data.fingerprints[0], data.validation_digest, self.source, data.classes, settings.extractor.describe()
        )
        prefix = job.prefix + f"{settings.name} " * (len(self.members) > 1)
        torch.manual_seed(job.seed)
        classifier = settings.recipe.fit(
            data, replace(job, fingerprint=fingerprint, prefix=prefix, given=settings.given)
        )
        classifier_of_kind(classifier.kind)  # a model that could not be loaded again is never saved
        layouts = data.train.layouts[-len(data.split.train) :]
        peak = median_low(max(window.sound.peak for window in own) for own in layouts)
        member = Member(
            name=settings.name,
            classifier=classifier.to(job.device).eval(),
            extractor=settings.extractor,
            classes=data.classes,
            n_features=data.n_features,
            clip_seconds=median_low(sum(window.seconds for window in own) for own in layouts),
            decision_seconds=self.decision_seconds,
            trained_on=data.trained_on,
            weight=settings.weight,
            silence_db=min(SILENCE_DB, 10 * math.log10(peak or 1) - BELOW_USUAL_DB),
        )
        spread = torch.arange(CHECKED_ROWS) * len(data.train) // CHECKED_ROWS
        with torch.no_grad():
            check_scores(member, self.task.activation(classifier(data.train.rows(spread, classifier.context))))
        return member

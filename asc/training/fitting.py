"""Fits a model's members on one split, and tests the model."""

import inspect
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import torch

from asc.code_version import code_digest
from asc.data.recording import Recording, Split
from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.evaluation.scoring import check_scores, predict_recordings
from asc.features.bandwidth import ULTRASOUND
from asc.features.extractor import Extractor
from asc.features.pretrained import Pretrained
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
LITTLE_RECORDINGS, LITTLE_SECONDS = 100, 1800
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

    def with_fitted_front_end(self, least_slowdown: int) -> "MemberSettings":
        """An encoder has a narrow band, and may slow a sound down more than the others. Its slices stay as theirs."""
        extractor, front_end = self.extractor, self.extractor.front_end
        if self.encoder:
            front_end = replace(front_end, slice_seconds=front_end.slice_seconds * extractor.slowdown / least_slowdown)
        top = extractor.top / extractor.slowdown if extractor.follows_band else None
        return replace(self, extractor=replace(extractor, front_end=front_end.fitted(top)))

    @property
    def encoder(self) -> Pretrained | None:
        return front_end if isinstance(front_end := self.extractor.front_end, Pretrained) else None


@dataclass(frozen=True)
class ModelSettings:
    """All that says how to train a model."""

    name: str
    members: Sequence[MemberSettings]
    task: Task
    decision_seconds: float | None
    own_parts: Sequence[Callable[..., Any]] = ()  # the classes of the user's callbacks, optimisers and schedulers
    band: float | None = None  # the top of it in Hz, if the user gave it
    left_out: Sequence[str] = ()  # the members whose encoder cannot hear the data

    @cached_property
    def source(self) -> str:
        """Stands for the code that decides a run's numbers: the package's, and the files of a plug-in's classes."""
        classes = [type(part) for member in self.members for part in (member.recipe, member.extractor.front_end)]
        return code_digest(DECIDING_CODE, {Path(inspect.getfile(each)) for each in [*classes, *self.own_parts]})

    @property
    def facts(self) -> dict[str, Any]:
        """What run.json says of its encoders, once they are fitted."""
        encoders = {each.encoder: each.revision for member in self.members if (each := member.encoder)}
        return {key: value for key, value in [("encoders", encoders), ("left_out", list(self.left_out))] if value}

    def fitted_to(self, split: Split, job: Job) -> "ModelSettings":
        """With the members' cleaning and front ends fitted to the training side."""
        follows_band = any(member.extractor.follows_band for member in self.members)
        found = survey(split.train, job) if follows_band else Survey()
        highest = min(self.band or found.top, found.highest_sound)
        members = [member.fitted_to(found, self._band_of(member, highest), split) for member in self.members]
        members, left_out = _hearing(members, highest)
        if not (self.band or job.number):
            for line in dict.fromkeys(filter(None, (found.line(member.extractor) for member in members))):
                log.warning(line)
        least = min(member.extractor.slowdown for member in members)
        return replace(self, members=[member.with_fitted_front_end(least) for member in members], left_out=left_out)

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
        members = [self._fit(*pair, job) for pair in zip(self._in_proportion(data[0]), data, strict=True)]
        # The papers' fusion has no floor, and a sum of linear models keeps its exact explanation.
        if (
            self.task.is_exclusive
            and len(members) > 1
            and not all(member.classifier.explains_exactly for member in members)
        ):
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

    def _band_of(self, member: MemberSettings, highest_sound: float) -> float | None:
        """The other members hear the whole band, so an encoder among them is slowed only to reach a class's sound."""
        if self.band and member.encoder and len(self.members) > 1:
            return min(self.band, max(member.encoder.sample_rate / 2, highest_sound))
        return self.band

    def _in_proportion(self, data: SliceDataModule) -> Sequence[MemberSettings]:
        """On little data an encoder knows far more than the other members can learn, so they train briefly."""
        split = data.split  # all its sides count, so that the folds and the finished model agree
        count = len(split.train) + len(split.test) + len(split.aside) + len(split.held_out)
        seconds = data.epoch_size * data.extractor.front_end.slice_seconds * count / len(split.train)
        is_little = count < LITTLE_RECORDINGS and seconds < LITTLE_SECONDS
        if not (is_little and any(member.encoder for member in self.members)):
            return self.members
        return [
            replace(each, recipe=each.recipe.brief(each.given))
            if isinstance(each.recipe, Recipe) and not each.encoder
            else each
            for each in self.members
        ]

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
        member = Member(
            name=settings.name,
            classifier=classifier.to(job.device).eval(),
            extractor=settings.extractor,
            classes=data.classes,
            n_features=data.n_features,
            clip_seconds=data.clip_seconds,
            decision_seconds=self.decision_seconds,
            trained_on=data.trained_on,
            weight=settings.weight,
            silence_db=min(SILENCE_DB, 10 * math.log10(data.usual_peak or 1) - BELOW_USUAL_DB),
        )
        rows = data.train.rows(torch.arange(CHECKED_ROWS) * len(data.train) // CHECKED_ROWS, classifier.context)
        with torch.no_grad():
            check_scores(member, self.task.activation(classifier(rows[None] if classifier.reads_windows else rows)))
        return member


def _hearing(members: list[MemberSettings], highest_sound: float) -> tuple[list[MemberSettings], list[str]]:
    """The members that can hear the data, and the others' names. An encoder alone hears ultrasound slowed down."""
    has_spectrograms = members[0].extractor.frame_seconds is not None
    deaf = [member.name for member in members if member.encoder and (has_spectrograms or highest_sound > ULTRASOUND)]
    if has_spectrograms and len(deaf) == len(members):
        raise UserError(
            "A pretrained encoder needs audio, and the data is .npy files. If they hold embeddings, give "
            "features=embeddings. For spectrograms, choose model=scratch."
        )
    if not deaf or len(deaf) == len(members):
        return members, []
    what = "spectrograms" if has_spectrograms else "ultrasound"
    log.warning("The member %s is left out: a pretrained encoder cannot hear %s.", " and ".join(deaf), what)
    return [member for member in members if member.name not in deaf], deaf

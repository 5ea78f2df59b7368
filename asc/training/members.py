"""Fits the models of a run: one, or the members of a fusion."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch

from asc.data.recording import Recording, Split
from asc.errors import check_range
from asc.evaluation.predictions import Predictions
from asc.evaluation.scoring import check_scores, predict_recordings
from asc.features.extractor import Extractor
from asc.files import code_digest, digest
from asc.models.saved import TrainedModel, classifier_of_kind
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job, Recipe

PACKAGE = Path(__file__).parents[1]
CHECKED_ROWS = 64


@dataclass(frozen=True)
class Member:
    name: str
    recipe: Recipe
    extractor: Extractor
    weight: float = 1.0  # multiplies its log-probabilities
    given: frozenset[str] = frozenset()  # the keys that the user set, such as `optimiser.epochs`

    def __post_init__(self) -> None:
        check_range("weight", self.weight, 0.01, 100)
        Extractor.from_description(self.extractor.describe())  # a plug-in that could not be loaded again fails now


class Ensemble:
    """Members with the slices of one split."""

    def __init__(self, members: Sequence[Member], split: Split, classes: list[str], job: Job) -> None:
        self.members, self.split = members, split
        modules = {
            member.extractor: SliceDataModule(split, classes, member.extractor, job.cache_dir, job.device)
            for member in members
        }
        for module in modules.values():
            module.setup()
        self.data = [modules[member.extractor] for member in members]
        classes_used = [type(part) for member in members for part in (member.recipe, member.extractor.front_end)]
        self.source = source_digest(frozenset(Path(inspect.getfile(each)) for each in classes_used))

    def fit(self, job: Job, decision_seconds: float | None) -> list[TrainedModel]:
        models = []
        for member, data in zip(self.members, self.data, strict=True):
            fingerprint = digest(data.fingerprints[0], self.source, data.classes, member.extractor.describe())
            prefix = job.prefix + f"{member.name} " * (len(self.members) > 1)
            torch.manual_seed(job.seed)
            classifier = member.recipe.fit(
                data, replace(job, fingerprint=fingerprint, prefix=prefix, given=member.given)
            )
            classifier_of_kind(classifier.kind)  # a model that could not be loaded again is never saved
            model = TrainedModel(
                name=member.name,
                classifier=classifier.to(job.device).eval(),
                extractor=member.extractor,
                classes=data.classes,
                n_features=data.n_features,
                clip_seconds=data.train.seconds.median().item(),
                decision_seconds=decision_seconds,
                trained_on=data.trained_on,
                temperature=1 / member.weight,
            )
            spread = torch.arange(CHECKED_ROWS) * len(data.train) // CHECKED_ROWS
            with torch.no_grad():
                check_scores(model, classifier(data.train.rows(spread, classifier.context)))
            models.append(model)
        return models

    def test(self, models: Sequence[TrainedModel]) -> tuple[Predictions, list[Recording], list[Predictions]]:
        pairs = [(model, data.test) for model, data in zip(models, self.data, strict=True) if data.test is not None]
        return predict_recordings(pairs, self.split.test, models[0].decision_seconds)


@cache
def source_digest(outside: frozenset[Path]) -> str:
    """Stands for the code that decides a run's numbers: the package's, and the files of a plug-in's classes."""
    return code_digest(PACKAGE, ("audio", "spectrograms", "features", "nn", "models", "training"), outside)

"""Scores runs' saved models on data other than their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from asc.data.recording import Recording, classes_of
from asc.errors import UserError, listing
from asc.evaluation.runs.run_folder import clip_facts
from asc.evaluation.runs.stored import Result, StoredRun
from asc.evaluation.scoring import predict_recordings
from asc.features.slices import Slices
from asc.files import digest
from asc.iterables import index_by
from asc.models.member import Member
from asc.models.saved import load_model
from asc.progress import Progress
from asc.store.features import FeatureStore
from asc.text import printable


@dataclass(frozen=True)
class ScoringSettings:
    """The `data` keys that matter here. Each model has its own of the first two, so they may only agree with it."""

    channels: str | None
    frame_seconds: float | None
    decision_seconds: float | None


def score_models(
    runs: Sequence[StoredRun], recordings: Sequence[Recording], settings: ScoringSettings, cache_dir: Path
) -> list[tuple[StoredRun, Result]]:
    """Models that share a front end share its slices."""
    results = {}
    with Progress("Scoring", len(runs), "model") as bar:
        for family in index_by(runs, _front_end).values():
            load = cache(lambda extractor: FeatureStore(extractor, cache_dir).load(recordings))
            for run in family:
                model = load_model(run.folder)
                for member in model.members:
                    _check_settings(run, member, settings)
                    check_labels(run, member, recordings)
                    slices, origins = load(member.extractor)
                    check_unseen(run, member, recordings, [[each.content, *each.sounds] for each in origins])
                    _check_bands(run, member, slices)
                inputs = [load(member.extractor)[0] for member in model.members]
                predictions, sources, _ = predict_recordings(model, inputs, recordings, settings.decision_seconds)
                clips = clip_facts(predictions, sources)
                audio = digest([origin.content for origin in origins])
                results[run.folder] = Result(run.fold, run.seed, predictions.by_name(), clips, audio)
                bar.update()
    return [(run, results[run.folder]) for run in runs]


def _check_bands(run: StoredRun, model: Member, slices: Slices) -> None:
    if slices.values.shape[1] != model.n_features:
        raise UserError(
            f"{run.folder} takes spectrograms that give {model.n_features} features, and these give "
            f"{slices.values.shape[1]}. Extract them with as many bands as its training data had."
        )


def _front_end(run: StoredRun) -> str:
    return digest({key: value for key, value in run.settings.items() if key.startswith(("features.", "data."))})


def _check_settings(run: StoredRun, model: Member, settings: ScoringSettings) -> None:
    for key in ("channels", "frame_seconds"):
        if getattr(settings, key) not in (None, own := getattr(model.extractor, key)):
            raise UserError(f"{run.folder} was trained with data.{key}={own}, and keeps that. Leave data.{key} out.")


def check_labels(run: StoredRun, model: Member, recordings: Sequence[Recording]) -> None:
    if unknown := {*classes_of(recordings)} - {*model.classes}:
        raise UserError(
            f"The data has labels that {run.folder} does not know. Rename them to its classes "
            f"({printable(', '.join(model.classes))}) or leave their clips out. `asc predict` labels clips without "
            f"scoring them. Unknown:{listing(sorted(unknown))}"
        )


def check_unseen(run: StoredRun, model: Member, recordings: Sequence[Recording], digests: list[list[str]]) -> None:
    """Given the digests of each recording's bytes and sound."""
    seen = {each.path for each, own in zip(recordings, digests, strict=True) if not model.trained_on.isdisjoint(own)}
    if seen:
        raise UserError(
            f"{run.folder} trained on {len(seen)} of these files, or on lossless copies of them, so its scores would "
            "be inflated. Leave them out, or take one fold's test side with data.fold. For the runs' own test folds, "
            f"give no data setting. It trained on:{listing(sorted(seen))}"
        )

"""Scores runs' saved models on data other than their own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from asc.data.recording import Recording
from asc.errors import UserError, listing
from asc.evaluation.run_folder import clip_facts
from asc.evaluation.scoring import predict_recordings
from asc.evaluation.stored import Result, StoredRun
from asc.evaluation.systems import grouped
from asc.features.cache import load_slices
from asc.features.extractor import Extractor
from asc.features.packs import Origin
from asc.features.slices import Slices
from asc.files import digest
from asc.models.saved import TrainedModel, load_models
from asc.text import printable

MODELS_OWN = ("channels", "frame_seconds")


def score_models(
    runs: Sequence[StoredRun], recordings: Sequence[Recording], data: dict[str, Any], cache_dir: Path
) -> list[tuple[StoredRun, Result]]:
    """`data` holds the settings of the new data. Models that share a front end share its slices."""
    results = {}
    with tqdm(desc="Scoring", total=len(runs), leave=False, unit="model", disable=None) as bar:
        for family in grouped(runs, _front_end).values():
            extracted: dict[Extractor, tuple[Slices, list[Origin]]] = {}
            for run in family:
                members = []
                for model in load_models(run.folder):
                    _check_settings(run, model, data)
                    _check_labels(run, model, recordings)
                    if model.extractor not in extracted:
                        extracted[model.extractor] = load_slices(recordings, model.extractor, cache_dir)
                    slices, origins = extracted[model.extractor]
                    _check_unseen(run, model, recordings, origins)
                    _check_bands(run, model, slices)
                    members.append((model, slices))
                predictions, sources, _ = predict_recordings(members, recordings, data["decision_seconds"])
                clips = clip_facts(predictions, sources)
                audio = digest([origin.content for origin in origins])
                results[run.folder] = Result(run.fold, run.seed, predictions.by_name(), clips, audio)
                bar.update()
    return [(run, results[run.folder]) for run in runs]


def _check_bands(run: StoredRun, model: TrainedModel, slices: Slices) -> None:
    if slices.values.shape[1] != model.n_features:
        raise UserError(
            f"{run.folder} takes spectrograms that give {model.n_features} features, and these give "
            f"{slices.values.shape[1]}. Extract them with as many bands as its training data had."
        )


def _front_end(run: StoredRun) -> str:
    return digest({key: value for key, value in run.settings.items() if key.startswith(("features.", "data."))})


def _check_settings(run: StoredRun, model: TrainedModel, data: dict[str, Any]) -> None:
    for key in MODELS_OWN:
        if data[key] not in (None, own := getattr(model.extractor, key)):
            raise UserError(f"{run.folder} was trained with data.{key}={own}, and keeps that. Leave data.{key} out.")


def _check_labels(run: StoredRun, model: TrainedModel, recordings: Sequence[Recording]) -> None:
    if unknown := {recording.label for recording in recordings if recording.label} - {*model.classes}:
        raise UserError(
            f"The data has labels that {run.folder} does not know. Rename them to its classes "
            f"({printable(', '.join(model.classes))}) or leave their clips out. `asc predict` labels clips without "
            f"scoring them. Unknown:{listing(sorted(unknown))}"
        )


def _check_unseen(run: StoredRun, model: TrainedModel, recordings: Sequence[Recording], origins: list[Origin]) -> None:
    pairs = zip(recordings, origins, strict=True)
    seen = {each.path for each, origin in pairs if not model.trained_on.isdisjoint([origin.content, *origin.sounds])}
    if seen:
        raise UserError(
            f"{run.folder} trained on {len(seen)} of these files, or on lossless copies of them, so its scores would "
            "be inflated. Leave them out, or take one fold's test side with data.fold. For the runs' own test folds, "
            f"give no data setting. It trained on:{listing(sorted(seen))}"
        )

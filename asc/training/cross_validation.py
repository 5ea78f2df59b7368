"""Finds the finished folds of a model that trains on everything, so that calibrating it takes no further fit."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from asc.data.recording import Dataset, Split
from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs import run_folder
from asc.evaluation.runs.naming import system_settings
from asc.evaluation.runs.stored import StoredRun, read_run
from asc.models.model import Model
from asc.models.saved import load_model
from asc.training.calibration import HeldOut
from asc.training.datamodule import SliceDataModule
from asc.training.fitting import ModelSettings
from asc.training.job import Job

SHARED_FACTS = ("seed", "source", "data_version", "left_out")
LEAST_HELD_OUT = 0.15  # of the recordings: a second fit would hold out a fifth


def finished_folds(output_dir: Path, config: dict[str, Any], facts: dict[str, Any]) -> list[StoredRun]:
    """The scored runs of the same settings, code, data and seed, one for each fold."""
    wanted = system_settings(config | {"calibrate": False}, facts)
    found = {
        run.fold: run
        for run in _runs(output_dir, facts["name"])
        if run.settings == wanted and all(run.facts.get(key) == facts.get(key) for key in SHARED_FACTS)
    }
    runs = [found[fold] for fold in facts["folds"] if fold in found and found[fold].facts["scored"]]
    held_out = sum(facts["n_train"] - run.facts["n_train"] for run in runs)
    return runs if len(runs) == len(facts["folds"]) or held_out >= LEAST_HELD_OUT * facts["n_train"] else []


def held_out_of(runs: Sequence[StoredRun], settings: ModelSettings, dataset: Dataset, job: Job) -> Iterator[HeldOut]:
    """A fold says nothing of a class that it never trained on, so such clips are left out."""
    names = [f"members/{member.name}.csv" for member in settings.members]
    for run in runs:
        split = dataset.split(run.fold)
        known = {each.label for each in split.train}
        split = replace(split, test=[each for each in split.test if each.label in known])
        paths = [run.folder / name for name in (names if len(names) > 1 else ["predictions.csv"])]
        if split.test and all(map(Path.is_file, paths)):
            loaded = map(Predictions.load, paths)
            own = [replace(each, labels=[one if one in known else None for one in each.labels]) for each in loaded]
            yield HeldOut(own, partial(_model_and_data, run, settings, split, dataset.classes, job))


def _runs(output_dir: Path, name: str) -> Iterator[StoredRun]:
    for folder in sorted(output_dir.glob(f"{glob.escape(run_folder.file_name(name))}-*")):
        with suppress(UserError):  # a damaged run is the report's to name
            if folder.is_dir() and (run := read_run(folder)) and run_folder.is_finished(folder):
                yield run


def _model_and_data(
    run: StoredRun, settings: ModelSettings, split: Split, classes: list[str], job: Job
) -> tuple[Model, list[SliceDataModule]]:
    model = load_model(run.folder).to(job.device)
    pairs = zip(settings.members, model.members, strict=True)
    members = [replace(own, extractor=member.extractor, narrowband=False) for own, member in pairs]
    return model, replace(settings, members=members).load_data(split, classes, job)

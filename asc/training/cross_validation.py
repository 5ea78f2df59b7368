"""Finds the finished folds of a model that trains on everything, so that calibrating it takes no further fit."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from asc.data.recording import Dataset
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

SHARED_FACTS = ("seed", "source", "data_version", "encoders", "left_out")


def finished_folds(output_dir: Path, config: dict[str, Any], facts: dict[str, Any]) -> list[StoredRun]:
    """The scored runs of the same settings, code, data and seed, one for each fold."""
    wanted = system_settings(config | {"calibrate": False})
    found = {
        run.fold: run
        for run in _runs(output_dir, facts["name"])
        if run.settings == wanted and all(run.facts.get(key) == facts.get(key) for key in SHARED_FACTS)
    }
    return [found[fold] for fold in facts["folds"] if fold in found and found[fold].facts["scored"]]


def held_out_of(run: StoredRun, settings: ModelSettings, dataset: Dataset, job: Job) -> HeldOut:
    names = [f"members/{member.name}.csv" for member in settings.members]
    predictions = [Predictions.load(run.folder / name) for name in (names if len(names) > 1 else ["predictions.csv"])]
    return HeldOut(predictions, partial(_model_and_data, run, settings, dataset, job))


def _runs(output_dir: Path, name: str) -> Iterator[StoredRun]:
    for folder in sorted(output_dir.glob(f"{glob.escape(run_folder.file_name(name))}-*")):
        with suppress(UserError):  # a damaged run is the report's to name
            if folder.is_dir() and (run := read_run(folder)) and run_folder.is_finished(folder):
                yield run


def _model_and_data(
    run: StoredRun, settings: ModelSettings, dataset: Dataset, job: Job
) -> tuple[Model, list[SliceDataModule]]:
    model = load_model(run.folder).to(job.device)
    pairs = zip(settings.members, model.members, strict=True)
    members = [replace(own, extractor=member.extractor, narrowband=False) for own, member in pairs]
    return model, replace(settings, members=members).load_data(dataset.split(run.fold), dataset.classes, job)

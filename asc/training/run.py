"""One run: a split's slices, the fitted model, and a folder of results."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import torch
import yaml
from filelock import FileLock
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from asc.data.recording import Dataset, Split
from asc.errors import UserError
from asc.evaluation.runs import run_folder
from asc.evaluation.runs.data_versions import data_version
from asc.evaluation.runs.naming import flatten
from asc.evaluation.runs.stored import StoredRun
from asc.evaluation.submission import challenge_year
from asc.files import digest, draft_folder, files_beneath, move_files, write_json, write_text
from asc.models.model import Model
from asc.models.saved import save_model
from asc.tracking.settings import Tracking
from asc.training.calibration import calibrated, second_fit, with_unknown
from asc.training.cross_validation import finished_folds, held_out_of
from asc.training.datamodule import SliceDataModule
from asc.training.fitting import ModelSettings
from asc.training.job import Job

MARKS = ("run.json", "metrics.json")  # a folder with these passes for finished
DRAFT_MODEL = "model"  # under its own name, a search for models would find one that a killed job left


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Multiplicative updates and saturated units make tiny numbers, on which processors are many times slower.

    Threads inherit the setting as they start, so it comes before torch's first work.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def _naming_a_full_gpu() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The GPU's memory is full. Run fewer jobs on it at once, or use trainer.accelerator=cpu."
        ) from error


def _move_in(draft: Path, folder: Path) -> None:
    for mark in MARKS:
        (folder / mark).unlink(missing_ok=True)
    (draft / DRAFT_MODEL).replace(folder / "model.pt")
    names = files_beneath(draft)
    move_files([name for name in names if name not in MARKS], draft, folder)
    move_files([mark for mark in MARKS if mark in names], draft, folder)


@dataclass(frozen=True)
class Run:
    config: dict[str, Any]  # all that decides the result, as config.yaml records it
    settings: ModelSettings
    dataset: Dataset
    fold: int | str
    split: Split
    calibrate: bool
    job: Job
    output_dir: Path
    tracking: Tracking | None = None
    logger: Callable[[Path], Logger] | None = None  # the user's own, given the folder of the curves
    finished_folds: Sequence[StoredRun] = ()  # `train` finds them

    validation_key: ClassVar[str] = "validation_accuracy"  # in run.json: what a search goes by
    reuses_folds: ClassVar[bool] = True  # to calibrate a model that trains on everything

    @_flushing_denormals()
    @_naming_a_full_gpu()
    def train(self) -> tuple[Path, bool]:
        """Return the run's folder, and whether it was trained now rather than found finished."""
        requested = time.time()  # not when it ends: the data may change while it trains
        locks = self.output_dir / ".locks"
        locks.mkdir(parents=True, exist_ok=True)
        settings = self.settings.fitted_to(self.split, self.job)
        with self.job.stage("features"):
            data = settings.load_data(self.split, self.dataset.classes, self.job)
        facts = self._facts(data[0]) | settings.facts
        wants_folds = self.reuses_folds and self.calibrate and not self.split.test
        if folds := finished_folds(self.output_dir, self.config, facts) if wants_folds else []:
            facts["calibrated_on_folds"] = [each.fold for each in folds]
        folder = self.output_dir / self._name(facts)
        with FileLock(locks / folder.name), draft_folder(folder / ".draft") as draft:
            if run_folder.is_finished(folder):
                stored = run_folder.read_json(folder / "run.json")
                if stored["finished"] >= self.job.not_before:
                    # The run that was last asked for tells reports which data and code are current.
                    write_json(draft / "run.json", {**stored, "requested": requested})
                    move_files(["run.json"], draft, folder)
                    return folder, False
            run = replace(self, settings=settings, finished_folds=folds)
            run._fill(folder, draft, data, {**facts, "requested": requested})
        return folder, True

    def _facts(self, data: SliceDataModule) -> dict[str, Any]:
        paths = (recording.path for recording in [*self.split.train, *self.split.test])
        return {
            "name": self.settings.name,
            "fold": self.fold,
            "seed": self.job.seed,
            "folds": list(self.dataset.folds),
            "synthetic": self.dataset.synthetic,
            "n_train": len(self.split.train),
            "n_held_out": len(self.split.held_out),
            "stereo_files": data.has_stereo,
            "dataset": digest([(recording.id, recording.truth) for recording in self.dataset.recordings]),
            "data_version": data_version(self.dataset, self.split, dict(zip(paths, data.contents, strict=True))),
            "challenge_year": challenge_year(flatten(self.config), self.dataset.recordings),
            "train": data.fingerprints[0],
            "test": data.fingerprints[1],
            "source": self.settings.source,
        }

    def _name(self, facts: dict[str, Any]) -> str:
        size = self.config["model"].get("n_components")
        model = run_folder.file_name(facts["name"]) + (f"-k{size}" if size else "")
        tags = [recording.tags for recording in self.split.test]  # reports break scores down by them
        return f"{model}-fold{self.fold}-seed{self.job.seed}-{digest(self.config, facts, tags)[:10]}"

    def _fill(self, folder: Path, draft: Path, data: list[SliceDataModule], facts: dict[str, Any]) -> None:
        """Results move in from `draft` once all are written, so a forced run that fails leaves the earlier one."""
        job = self.job
        write_text(draft / "config.yaml", yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True))
        move_files(["config.yaml"], draft, folder)
        watched = draft if run_folder.is_finished(folder) else folder  # a new run's curves can be followed
        shutil.rmtree(watched / "curves", ignore_errors=True)
        job.loggers.append(CSVLogger(watched, name=None, version="curves"))
        job.loggers += [self.logger(watched / "curves")] if self.logger else []
        job.checkpoints = folder / ".checkpoints"
        if job.not_before:
            shutil.rmtree(job.checkpoints, ignore_errors=True)
        with ExitStack() as stack:
            if self.tracking:
                from asc.tracking.training import log_results, open_run  # wandb is slow to import

                tracked = stack.enter_context(open_run(self.tracking, folder, self.config))
                job.loggers.append(WandbLogger(experiment=tracked))
            model = self._fit(data)
            save_model(model, draft / DRAFT_MODEL)
            with job.stage("scoring"):
                metrics = self._score(draft, model, data, facts["challenge_year"]) if self.split.test else None
                if self.split.held_out:
                    facts[self.validation_key] = self._validation_score(model, data, None)
                elif self.split.validation and metrics:
                    facts[self.validation_key] = self._validation_score(model, data, metrics)
            seconds = {stage: round(spent, 3) for stage, spent in job.seconds.items()}
            metrics = metrics and {**metrics, "seconds": seconds}
            run_folder.finish(draft, {**facts, "seconds": seconds, "finished": time.time()}, metrics)
            _move_in(draft, folder)
            shutil.rmtree(job.checkpoints, ignore_errors=True)
            if self.tracking:
                log_results(tracked, self.tracking, folder, model.members[0], self.split.test, metrics)

    def _fit(self, data: list[SliceDataModule]) -> Model:
        model = self.settings.fit(data, self.job)
        return self._calibrated(model, data) if self.calibrate else model

    def _validation_score(self, model: Model, data: list[SliceDataModule], metrics: dict[str, Any] | None) -> float:
        """`metrics` are the test side's, where that is the validation side."""
        return metrics["accuracy"] if metrics else self.settings.validation_accuracy(model, data)

    def _calibrated(self, model: Model, data: list[SliceDataModule]) -> Model:
        """A scored run keeps its weights, so that its folds compare, and so does one whose user gave any."""
        settings, job, on_everything = self.settings, self.job, self.fold == "all"
        held_out = list(held_out_of(self.finished_folds, settings, self.dataset, job))
        if not (held_out := held_out or second_fit(settings, data, job, on_everything)):
            return model
        with job.stage("calibration"):
            is_free = not (self.split.test or any("weight" in member.given for member in settings.members))
            model = calibrated(model, held_out, fits_weights=is_free)
            return with_unknown(model, data, held_out) if on_everything else model

    def _score(
        self, folder: Path, model: Model, data: list[SliceDataModule], year: int | None
    ) -> dict[str, Any] | None:
        predictions, sources, own = self.settings.test(model, data)
        if len(model.members) > 1:
            for member, each in zip(model.members, own, strict=True):
                each.save(folder / "members" / f"{member.name}.csv")
        return run_folder.write_predictions(folder, predictions, sources, year)

"""One run: a split's slices, the fitted model, and a folder of results."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock
from lightning.pytorch.loggers import CSVLogger, WandbLogger

from asc.data.recording import Dataset, Split
from asc.errors import UserError
from asc.evaluation import run_folder
from asc.evaluation.data_versions import data_version
from asc.evaluation.naming import flatten
from asc.evaluation.submission import challenge_year
from asc.files import digest, draft_folder, files_beneath, move_files, write_json, write_text
from asc.models.saved import TrainedModel, save_models
from asc.tracking.settings import Tracking
from asc.training.calibration import calibrated
from asc.training.job import Job
from asc.training.members import Ensemble, Member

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
    settings: dict[str, Any]  # all that decides the result, as primitives: what config.yaml holds
    members: list[Member]
    dataset: Dataset
    split: Split
    output_dir: Path
    cache_dir: Path
    tracking: Tracking | None = None
    number: int = 0  # in its sweep
    not_before: float = 0.0  # results from before this time are redone

    @_flushing_denormals()
    @_naming_a_full_gpu()
    def train(self) -> tuple[Path, bool]:
        """Return the run's folder, and whether it was trained now rather than found finished."""
        requested = time.time()  # not when it ends: the data may change while it trains
        locks = self.output_dir / ".locks"
        locks.mkdir(parents=True, exist_ok=True)
        job = Job(
            self.settings["seed"],
            self.settings["trainer"],
            self.cache_dir,
            number=self.number,
            not_before=self.not_before,
        )
        with job.stage("features"):
            ensemble = Ensemble(self.members, self.split, self.dataset.classes, job)
        facts = self._facts(ensemble)
        folder = self.output_dir / self._name(facts)
        with FileLock(locks / folder.name), draft_folder(folder / ".draft") as draft:
            if run_folder.is_finished(folder):
                stored = run_folder.read_json(folder / "run.json")
                if stored["finished"] >= self.not_before:
                    # The run that was last asked for tells reports which data and code are current.
                    write_json(draft / "run.json", {**stored, "requested": requested})
                    move_files(["run.json"], draft, folder)
                    return folder, False
            self._fill(folder, draft, ensemble, job, {**facts, "requested": requested})
        return folder, True

    def _facts(self, ensemble: Ensemble) -> dict[str, Any]:
        train, test = ensemble.data[0].fingerprints
        paths = (recording.path for recording in [*self.split.train, *self.split.test])
        contents = dict(zip(paths, ensemble.data[0].contents, strict=True))
        return {
            "name": self.settings["model"]["name"],
            "fold": self.settings["data"]["fold"],
            "seed": self.settings["seed"],
            "folds": list(self.dataset.folds),
            "synthetic": self.dataset.synthetic,
            "n_train": len(self.split.train),
            "stereo_files": ensemble.data[0].has_stereo,
            "dataset": digest([(recording.id, recording.label) for recording in self.dataset.recordings]),
            "data_version": data_version(self.dataset, self.split, contents),
            "challenge_year": challenge_year(flatten(self.settings), self.dataset.recordings),
            "train": train,
            "test": test,
            "source": ensemble.source,
        }

    def _name(self, facts: dict[str, Any]) -> str:
        size = self.settings["model"].get("n_components")
        model = run_folder.file_name(facts["name"]) + (f"-k{size}" if size else "")
        tags = [recording.tags for recording in self.split.test]  # reports break scores down by them
        return f"{model}-fold{facts['fold']}-seed{facts['seed']}-{digest(self.settings, facts, tags)[:10]}"

    def _fill(self, folder: Path, draft: Path, ensemble: Ensemble, job: Job, facts: dict[str, Any]) -> None:
        """Results move in from `draft` once all are written, so a forced run that fails leaves the earlier one."""
        write_text(draft / "config.yaml", yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True))
        move_files(["config.yaml"], draft, folder)
        watched = draft if run_folder.is_finished(folder) else folder  # a new run's curves can be followed
        shutil.rmtree(watched / "curves", ignore_errors=True)
        job.loggers.append(CSVLogger(watched, name=None, version="curves"))
        with ExitStack() as stack:
            if self.tracking:
                from asc.tracking.training import log_results, open_run  # wandb is slow to import

                tracked = stack.enter_context(open_run(self.tracking, folder, self.settings))
                job.loggers.append(WandbLogger(experiment=tracked))
            models = ensemble.fit(job, self.settings["data"]["decision_seconds"])
            if self.settings["calibrate"]:
                models = calibrated(models, ensemble, job)
            save_models(models, draft / DRAFT_MODEL)
            with job.stage("scoring"):
                metrics = self._score(draft, ensemble, models, facts) if self.split.test else None
            seconds = {stage: round(spent, 3) for stage, spent in job.seconds.items()}
            metrics = metrics and {**metrics, "seconds": seconds}
            run_folder.finish(draft, {**facts, "seconds": seconds, "finished": time.time()}, metrics)
            _move_in(draft, folder)
            if self.tracking:
                log_results(tracked, self.tracking, folder, models[0], self.split.test, metrics)

    def _score(
        self, folder: Path, ensemble: Ensemble, models: list[TrainedModel], facts: dict[str, Any]
    ) -> dict[str, Any] | None:
        predictions, sources, own = ensemble.test(models)
        if len(models) > 1:
            for model, each in zip(models, own, strict=True):
                each.save(folder / "members" / f"{model.name}.csv")
        return run_folder.write_predictions(folder, predictions, sources, facts["challenge_year"])

"""One run: a split's slices, a recipe's fit, and a folder of results."""

import inspect
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock
from lightning.pytorch.loggers import CSVLogger, WandbLogger

from asc.data.recording import Dataset, Split
from asc.evaluation import run_folder
from asc.evaluation.scoring import predict_recordings
from asc.features.extractor import Extractor
from asc.files import content_digest, digest, write_json, write_text
from asc.models.saved import TrainedModel
from asc.tracking.settings import Tracking
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job, Recipe

PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Run:
    settings: dict[str, Any]  # model, features, data, trainer and seed, as primitives: what config.yaml holds
    recipe: Recipe
    extractor: Extractor
    dataset: Dataset
    split: Split
    output_dir: Path
    cache_dir: Path
    tracking: Tracking | None = None
    number: int = 0  # in its sweep
    not_before: float = 0.0  # results from before this time are redone

    def train(self) -> tuple[Path, bool]:
        """Return the run's folder, and whether it was trained now rather than found finished."""
        start = time.perf_counter()
        data = SliceDataModule(self.split, self.dataset.classes, self.extractor, self.cache_dir)
        data.setup()
        facts = self._facts(data)
        fingerprint = digest(facts["train"], facts["source"], data.classes, self.extractor.describe())
        job = Job(
            self.settings["seed"], self.settings["trainer"], self.cache_dir, fingerprint, self.number, self.not_before
        )
        job.seconds["features"] = time.perf_counter() - start

        folder = self.output_dir / self._name(facts)
        lock = self.output_dir / ".locks" / folder.name
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if run_folder.is_finished(folder):
                stored = run_folder.read_json(folder / "run.json")
                if stored["finished"] >= self.not_before:
                    # Among runs with equal settings, reports take the one that was last asked for.
                    write_json(folder / "run.json", {**stored, "requested": time.time()})
                    return folder, False
            self._fill(folder, data, job, facts)
        return folder, True

    def _facts(self, data: SliceDataModule) -> dict[str, Any]:
        train, test = data.fingerprints()
        outside = {Path(inspect.getfile(type(part))) for part in (self.recipe, self.extractor.front_end)}
        return {
            "name": self.settings["model"]["name"],
            "fold": self.settings["data"]["fold"],
            "seed": self.settings["seed"],
            "folds": list(self.dataset.folds),
            "synthetic": self.dataset.synthetic,
            "n_train": len(self.split.train),
            "stereo_files": data.has_stereo,
            "dataset": digest([(recording.id, recording.label) for recording in self.dataset.recordings]),
            "train": train,
            "test": test,
            "source": source_digest(frozenset(outside)),
        }

    def _name(self, facts: dict[str, Any]) -> str:
        size = self.settings["model"].get("n_components")
        model = re.sub(r"[^\w.-]", "_", str(facts["name"])) + (f"-k{size}" if size else "")
        return f"{model}-fold{facts['fold']}-seed{facts['seed']}-{digest(self.settings, facts)[:10]}"

    def _fill(self, folder: Path, data: SliceDataModule, job: Job, facts: dict[str, Any]) -> None:
        for stale in ("run.json", "metrics.json"):
            (folder / stale).unlink(missing_ok=True)
        shutil.rmtree(folder / "curves", ignore_errors=True)
        write_text(folder / "config.yaml", yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True))
        job.loggers.append(CSVLogger(folder, name=None, version="curves"))
        with ExitStack() as stack:
            if self.tracking:
                from asc.tracking.training import log_results, open_run  # wandb is slow to import

                tracked = stack.enter_context(open_run(self.tracking, folder, self.settings))
                job.loggers.append(WandbLogger(experiment=tracked))
            torch.manual_seed(job.seed)
            with _flushing_denormals():
                classifier = self.recipe.fit(data, job).eval()
            model = TrainedModel(
                name=facts["name"],
                classifier=classifier,
                extractor=self.extractor,
                classes=data.classes,
                n_features=data.n_features,
                clip_seconds=data.train.seconds.median().item(),
                decision_seconds=self.settings["data"]["decision_seconds"],
                trained_on=frozenset(data.contents[: len(self.split.train)]),
            )
            model.save(folder / "model.pt")
            metrics = None
            if data.test is not None:
                with job.stage("scoring"):
                    predictions, sources = predict_recordings(model, self.split.test, data.test, model.decision_seconds)
                    metrics = run_folder.write_predictions(folder, predictions, sources)
            seconds = {stage: round(spent, 3) for stage, spent in job.seconds.items()}
            metrics = metrics and {**metrics, "seconds": seconds}
            if self.tracking:
                log_results(tracked, self.tracking, folder, model, self.split.test, metrics)
            run_folder.finish(
                folder, {**facts, "seconds": seconds, "finished": time.time(), "requested": time.time()}, metrics
            )


@cache
def source_digest(outside: frozenset[Path]) -> str:
    """Stands for the code that decides a run's numbers: the package's, and the files of a plug-in's classes."""
    own = {path for part in ("features", "nn", "models", "training") for path in (PACKAGE / part).glob("*.py")}
    return digest(sorted(content_digest(path) for path in {*own, *outside, PACKAGE / "audio.py"}))


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Multiplicative updates and saturated units make tiny numbers, on which processors are many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)

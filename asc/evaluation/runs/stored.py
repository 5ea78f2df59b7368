"""Finds the runs in a folder, and reads them."""

import os
import re
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from asc.errors import UserError
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs.data_versions import version_facts, which_dataset
from asc.evaluation.runs.naming import Flat, system_settings
from asc.evaluation.runs.run_folder import CLIP_COLUMNS, FORMAT, Clips, has_results, is_trial, read_json, read_settings
from asc.files import digest, read_csv

Fold = int | str  # a number, or "all"

_RUN_NAME = re.compile(r"-fold\w+-seed\d+-[0-9a-f]+$")


@dataclass(frozen=True)
class Result:
    """The predictions of one run, or of one fusion of runs, with clips and classes sorted by name."""

    fold: Fold
    seed: int | None  # None for a fusion
    predictions: Predictions
    clips: Clips
    audio: str  # a digest of the test files' bytes

    @cached_property
    def test(self) -> str:
        """Equal for results on the same clips with the same labels."""
        return digest(self.audio, self.predictions.ids, self.predictions.labels)


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    settings: Flat  # its system's
    fold: Fold
    seed: int
    facts: dict[str, Any]  # run.json

    @property
    def task(self) -> str:
        return self.settings.get("task", "classify")

    def result(self) -> Result | None:
        """Its predictions on its own test side, unless it trained on everything."""
        if self.fold == "all" and not (self.folder / "predictions.csv").exists():
            return None
        predictions = Predictions.load(self.folder / "predictions.csv").by_name()
        rows = filter(None, read_csv(self.folder / "clips.csv"))
        clips = {name: dict(zip(CLIP_COLUMNS, cells, strict=False)) for name, *cells in rows}
        if not all(len(clips.get(name, ())) == len(CLIP_COLUMNS) for name in predictions.ids):
            raise UserError(f"{self.folder / 'clips.csv'} lacks some predicted clips. Repeat its run with force=true.")
        return Result(self.fold, self.seed, predictions, clips, self.facts["test"])


def find_runs(root: Path) -> tuple[list[StoredRun], list[str]]:
    """The runs at any depth that count, and notes on those left out."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. Set runs= to the output_dir of your training.")
    runs, notes = counting_runs(folders_beneath(root))
    if not runs:
        problem = f"{root} holds no finished run{' that counts' * bool(notes)}."
        raise UserError(" ".join([problem, *notes, "Train first, or set runs= to the output_dir of your training."]))
    return runs, notes


def counting_runs(folders: Iterable[Path]) -> tuple[list[StoredRun], list[str]]:
    """The finished runs on the current data, one for each system, fold and seed, and notes on those left out."""
    read = [read_run(folder) for folder in folders if is_run(folder)]
    finished = list(filter(None, read))
    real = [run for run in finished if not is_trial(run.settings)]
    current = _on_current_data(real)
    latest = _latest(current)
    reasons = [
        "Unfinished runs skipped: {}. Repeating their command finishes them.",
        "Trial runs skipped: {}. With trainer.fast_dev_run a model learns from a few batches only.",
        "Runs on older data skipped: {}. The data has changed since: repeat their commands to have them count.",
        "Older runs skipped: {}. Among equal settings, fold and seed, the latest request counts.",
    ]
    steps: list[Sized] = [read, finished, real, current, latest]
    counts = [len(before) - len(after) for before, after in pairwise(steps)]
    notes = [reason.format(count) for reason, count in zip(reasons, counts, strict=True) if count]
    return sorted(latest, key=lambda run: (natural(run.fold), run.seed)), notes


def _on_current_data(runs: list[StoredRun]) -> list[StoredRun]:
    """The run that was last asked for shows what its dataset is now. Those that contradict it are left out."""
    known: dict[str, dict[str, Any]] = {}
    current = []
    for run in sorted(runs, key=lambda run: run.facts["requested"], reverse=True):
        now = known.setdefault(which_dataset(run.settings), {})
        own = version_facts(run.facts, run.fold, run.settings["data.validation"])
        if all(now.get(name, value) == value for name, value in own.items()):
            now.update(own)
            current.append(run)
    return current


def _latest(runs: list[StoredRun]) -> list[StoredRun]:
    in_order = sorted(runs, key=lambda run: run.facts["requested"])
    return list({digest(run.settings, run.fold, run.seed): run for run in in_order}.values())


def natural(value: object) -> list[Any]:
    """A sorting key that puts 256 before 1024."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(value)))]


def is_run(folder: Path) -> bool:
    return (folder / "config.yaml").exists() and ((folder / "run.json").exists() or bool(_RUN_NAME.search(folder.name)))


def folders_beneath(root: Path) -> Iterator[Path]:
    """All but those that are hidden or inside a run. Links are followed, once, so they can gather runs from afar."""
    waiting, seen = [root], set()
    while waiting:
        folder = waiting.pop()
        status = folder.stat()
        if (status.st_dev, status.st_ino) in seen:
            continue
        seen.add((status.st_dev, status.st_ino))
        yield folder
        if not is_run(folder):
            names = (entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != ".")
            waiting += [folder / name for name in sorted(names, reverse=True)]


def read_run(folder: Path) -> StoredRun | None:
    """None if it is unfinished."""
    try:
        if not (folder / "run.json").exists():
            return None
        facts = read_json(folder / "run.json")
        if facts["format"] > FORMAT:
            raise UserError(
                f"{folder} has run format {facts['format']}, and this asc reads up to {FORMAT}. Upgrade asc."
            )
        if not has_results(folder):
            return None
        settings = read_settings(folder)
        return StoredRun(folder, system_settings(settings, facts), settings["data"]["fold"], settings["seed"], facts)
    except (ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise UserError(
            f"{folder} has a run.json or a config.yaml that asc did not write. Repeat the run, or move it away."
        ) from error

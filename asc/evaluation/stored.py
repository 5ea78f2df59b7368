"""Finds the runs in a folder, and reads them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from asc.errors import UserError
from asc.evaluation.naming import Flat, system_settings
from asc.evaluation.predictions import Predictions
from asc.evaluation.run_folder import CLIP_COLUMNS, FORMAT, Clips, has_results, read_json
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
    """The finished runs at any depth, one for each system, fold and seed, and notes on those left out."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. Set runs= to the output_dir of your training.")
    read = [_read(folder) for folder in _run_folders(root, set())]
    finished = list(filter(None, read))
    if not finished:
        raise UserError(
            f"{root} holds no finished run{f', only {len(read)} unfinished' * bool(read)}. "
            "Train first, or set runs= to the output_dir of your training."
        )
    latest = _latest(finished)
    notes = []
    if unfinished := len(read) - len(finished):
        notes.append(f"Unfinished runs skipped: {unfinished}. Repeating their command finishes them.")
    if older := len(finished) - len(latest):
        notes.append(f"Older runs skipped: {older}. Among equal settings, fold and seed, the latest request counts.")
    return sorted(latest, key=lambda run: (natural(run.fold), run.seed)), notes


def superseded(root: Path) -> set[Path]:
    """The folders of runs whose command was given again later, after a change of the data or the code."""
    finished = list(filter(None, map(_read, _run_folders(root, set()))))
    return {run.folder for run in finished} - {run.folder for run in _latest(finished)}


def _latest(runs: list[StoredRun]) -> list[StoredRun]:
    in_order = sorted(runs, key=lambda run: run.facts["requested"])
    return list({digest(run.settings, run.fold, run.seed): run for run in in_order}.values())


def natural(value: object) -> list[Any]:
    """A sorting key that puts 256 before 1024."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(value)))]


def _run_folders(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, once, so a folder of links can gather runs from several places."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    if (folder / "config.yaml").exists() and ((folder / "run.json").exists() or _RUN_NAME.search(folder.name)):
        yield folder
        return
    for name in sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != "."):
        yield from _run_folders(folder / name, seen)


def _read(folder: Path) -> StoredRun | None:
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
        settings = yaml.load((folder / "config.yaml").read_bytes(), yaml.CSafeLoader)
        return StoredRun(folder, system_settings(settings), settings["data"]["fold"], settings["seed"], facts)
    except (ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise UserError(
            f"{folder} has a run.json or a config.yaml that asc did not write. Repeat the run, or move it away."
        ) from error

"""Which dataset a run was trained on, and which version of it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asc.data.recording import Dataset, Split
from asc.evaluation.runs.naming import Flat, sources_of
from asc.files import content_digest, digest

# These say how a dataset is used. The other data settings say which dataset it is.
USAGE_KEYS = ("data.channels", "data.frame_seconds", "data.decision_seconds", "data.validation")


def data_version(dataset: Dataset, split: Split, contents: Mapping[Path, str]) -> str:
    """A digest of a dataset's labels, groups, folds and audio, equal for all its splits.

    `contents` has the digests of the files that the run has read already.
    """
    # Clips that are mixed from the recordings follow from them, and asking for another fold would mix its clips.
    mixed = split.train[0] not in dataset.recordings
    folds = []
    used: set[str] = set()
    for fold in () if mixed else dataset.folds.values():
        sides = [[each.id for each in side] for side in (fold.train, fold.test)]
        folds.append(digest(sides))
        used.update(*sides)
    # No fold uses a quarter of TAU 2020, which is not worth reading for this.
    recordings = [each for each in dataset.recordings if each.id in used or not folds]
    return digest(
        folds,
        [
            (each.id, each.truth, each.group, contents.get(each.path) or content_digest(each.path))
            for each in recordings
        ],
    )


def which_dataset(settings: Flat) -> str:
    """Stays the same when the files change."""
    data = {key: value for key, value in settings.items() if key.startswith("data.") and key not in USAGE_KEYS}
    data["task"] = settings.get("task")  # another task reads the same files as other data
    data["data.root"] = sorted(map(os.path.realpath, sources_of(settings["data.root"])))
    return digest({key: value for key, value in data.items() if value is not None})


def version_facts(facts: dict[str, Any], fold: int | str, validation: bool) -> dict[str, Any]:
    """What run.json says about the data. Runs on one version agree in every entry that both have.

    Without a `data_version`, changed audio or groups show only beside another run of the same split.
    """
    whole = {name: facts[name] for name in ("dataset", "folds", "data_version") if name in facts}
    split = f"{fold} {validation} {bool(facts.get('n_held_out'))}"
    return whole | {f"{side} {split}": facts[side] for side in ("train", "test") if side in facts}

"""Decisions on unlabelled clips, in the format that the DCASE challenge of their year asks for."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from asc.data.recording import Recording
from asc.evaluation.predictions import DECIMALS, Predictions
from asc.evaluation.runs.naming import Flat, sources_of
from asc.files import atomic
from asc.text import printable

FIRST_YEAR_WITH_PROBABILITIES = 2020
TAU_SCENES = [
    *("airport", "bus", "metro", "metro_station", "park"),
    *("public_square", "shopping_mall", "street_pedestrian", "street_traffic", "tram"),
]
_RELEASE = re.compile(r"(?<![a-z])(?:tau|tut|dcase)(?![a-z])\D*(20\d\d)(?!\d)", re.IGNORECASE)
# Simulated devices came in 2020. In 2022 the clips were cut into numbered seconds.
_CLIP_NAMES = {
    2022: re.compile(r"-[a-z]+-\d+-\d+-\d-([abc]|s\d+)\.\w+$"),
    2020: re.compile(r"-[a-z]+-\d+-\d+-s\d+\.\w+$"),
}


def challenge_year(settings: Flat, recordings: Sequence[Recording] = ()) -> int | None:
    """The year that a DCASE dataset shows in the name of its folder or of its data= option, or in its clips' names."""
    folders = [folder for each in recordings[:1] for folder in each.path.parents[:2]]  # as in RELEASE/audio/0.wav
    folders += map(Path, sources_of(settings["data.root"]))
    for name in [*(folder.name for folder in folders), str(settings["data.name"])]:
        if match := _RELEASE.search(name):
            return int(match[1])
    return next((year for year, name in _CLIP_NAMES.items() if any(name.search(each.id) for each in recordings)), None)


def save_submission(path: Path, predictions: Predictions, year: int | None) -> None:
    """Each line has a path, a tab and a label. Later years add a header and each class's probability."""
    rows: Iterable[Sequence[str]] = zip(predictions.ids, predictions.predicted, strict=True)
    if year and year >= FIRST_YEAR_WITH_PROBABILITIES:
        rows = _with_probabilities(predictions)
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(printable, row) for row in rows)


def _with_probabilities(predictions: Predictions) -> Iterable[list[str]]:
    """The challenge wants all its columns, also from a model that learned only some of the scenes."""
    classes = TAU_SCENES if {*predictions.classes} <= {*TAU_SCENES} else sorted(predictions.classes)
    table = np.zeros((len(predictions.ids), len(classes)))
    table[:, [classes.index(name) for name in predictions.classes]] = np.exp(predictions.log_probabilities)
    yield ["filename", "scene_label", *classes]
    for name, label, row in zip(predictions.ids, predictions.predicted, table.tolist(), strict=True):
        # In significant digits: the log loss of a probability that is rounded to 0 would be infinite.
        yield [name, label, *(f"{probability:.{DECIMALS}g}" for probability in row)]

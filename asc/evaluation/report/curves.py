"""A system's training and validation curves, for the report."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from asc.evaluation.runs.stored import StoredRun

MEASURES = ("loss", "accuracy")


def mean_curves(runs: Sequence[StoredRun]) -> list[dict[str, Any]]:
    """For each stage and measure that was validated: (epoch, mean over the runs that reached it) pairs."""
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if "validation_accuracy" in run.facts and (path := run.folder / "curves/metrics.csv").exists():
            with path.open(newline="") as stream:
                for row in csv.DictReader(stream):
                    for name in (name for name, cell in row.items() if cell and name and name.endswith(MEASURES)):
                        values[name][int(row["epoch"] or 0)].append(float(row[name]))
    means = {name: [(epoch, fmean(each)) for epoch, each in sorted(own.items())] for name, own in values.items()}
    return [
        {"name": trained, "training": means[trained], "validation": means[name]}
        for name in means
        if (trained := name.replace("/val_", "/")) != name and trained in means
    ]

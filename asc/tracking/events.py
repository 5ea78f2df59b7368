"""What W&B shows of a tagger's or a detector's scores."""

from typing import Any

import numpy as np
import wandb

from asc.evaluation.events.lines import CLASS_SCORES, NAMES

MOST_CURVES = 50


def event_results(metrics: dict[str, Any]) -> dict[str, Any]:
    per_class = metrics["per_class"]
    keys: list[Any] = [key for key in (*CLASS_SCORES, "n_true", "n_found") if key in next(iter(per_class.values()))]
    shown = {key: metrics[key] for key in (*NAMES, "n_test") if metrics.get(key) is not None}
    shown["per_class"] = wandb.Table(["class", *keys], [[name, *map(own.get, keys)] for name, own in per_class.items()])
    curves = [(name, own["precision_recall"]) for name, own in per_class.items() if own["precision_recall"]]
    if curves := curves[:MOST_CURVES]:
        names, precisions = map(list, zip(*curves, strict=True))
        recalls = np.linspace(0, 1, len(precisions[0])).tolist()
        shown["precision_recall"] = wandb.plot.line_series(recalls, precisions, names, "Precision", "recall")
    return shown


def event_table(sections: list[dict[str, Any]]) -> wandb.Table:
    """Of a report."""
    rows = [
        [each["name"], section["name"], *map(each.get, NAMES)] for section in sections for each in section["systems"]
    ]
    columns: list[Any] = ["name", "dataset", *NAMES]
    return wandb.Table(columns, rows)

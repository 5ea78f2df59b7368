"""A system's scores over its folds and seeds. Folds weigh the same, and so do the seeds of a fold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from asc.evaluation.predictions import Predictions
from asc.evaluation.runs.run_folder import TAGS
from asc.evaluation.runs.stored import Result, natural
from asc.iterables import index_by

CALIBRATION_BINS = 10


def fold_weights(results: Sequence[Result]) -> np.ndarray:
    runs = Counter(result.fold for result in results)
    return np.array([1 / runs[result.fold] / len(runs) for result in results])


def average_scores(results: Sequence[Result]) -> dict[str, Any]:
    """Of labelled results. A class, a device or a city is averaged over the folds that test it."""
    weights = fold_weights(results)
    classes = sorted({name for result in results for name in result.predictions.classes})
    confusion, tested, macro = np.zeros((len(classes), len(classes))), np.zeros(len(classes)), []
    for result, weight in zip(results, weights, strict=True):
        shares = _confusion_shares(result.predictions, classes)
        confusion += weight * shares
        tested += weight * shares.any(1)
        macro.append(shares.trace() / shares.any(1).sum())
    confusion /= np.where(tested, tested, 1)[:, None]

    by_seed = list(index_by(results, lambda result: result.seed).values())
    by_fold = index_by(results, lambda result: result.fold)
    # A seed that lacks a fold would add the spread between folds to that between seeds.
    complete = [_mean_accuracy(own) for own in by_seed if len(own) == len(by_fold)]
    per_fold = {str(fold): _mean_accuracy(own) for fold, own in by_fold.items()}
    return {
        "accuracy": float(np.mean(list(per_fold.values()))),
        "std": float(np.std(complete, ddof=1)) if len(complete) > 1 else 0.0,
        "n_seeds": len(complete),
        "macro_accuracy": float(weights @ macro),
        "log_loss": float(weights @ [result.predictions.log_loss for result in results]),
        "calibration_error": float(np.mean([calibration_error([each.predictions for each in own]) for own in by_seed])),
        "per_fold": per_fold,
        "per_class": {name: float(confusion[index, index]) for index, name in enumerate(classes) if tested[index]},
        **{f"per_{tag}": _per_tag(results, weights, tag) for tag in TAGS},
        "classes": classes,
        "confusion": confusion.round(4).tolist(),
    }


def calibration_error(parts: Sequence[Predictions]) -> float:
    """The sum over bins of confidence of |accuracy - mean confidence|, each weighted by its share of the clips."""
    confidence = np.concatenate([part.confidence[part.labelled] for part in parts])
    correct = np.concatenate([part.correct[part.labelled] for part in parts])
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, correct - confidence)).sum() / len(bins))


def count_correct(result: Result, column: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The values of a column of clips.csv, and for each its numbers of right decisions and of labelled clips."""
    predictions = result.predictions
    number: dict[str, int] = {}
    index = np.array([number.setdefault(result.clips[name][column], len(number)) for name in predictions.ids])
    return list(number), np.bincount(index, predictions.correct), np.bincount(index, predictions.labelled)


def _mean_accuracy(results: Iterable[Result]) -> float:
    return float(np.mean([each.predictions.correct[each.predictions.labelled].mean() for each in results]))


def _confusion_shares(predictions: Predictions, classes: list[str]) -> np.ndarray:
    position = np.searchsorted(classes, predictions.classes)
    cells = position[predictions.label_numbers] * len(classes) + position[predictions.predicted_numbers]
    counts = np.bincount(cells, predictions.labelled, len(classes) ** 2).reshape(len(classes), -1)
    return counts / counts.sum(1, keepdims=True).clip(min=1)


def _per_tag(results: Sequence[Result], weights: np.ndarray, tag: str) -> dict[str, float]:
    sums: dict[str, np.ndarray] = {}
    for result, weight in zip(results, weights, strict=True):
        for value, right, total in zip(*count_correct(result, tag), strict=True):
            if value and total:
                sums[value] = sums.get(value, 0) + weight * np.array([right / total, 1])
    return {value: float(sums[value][0] / sums[value][1]) for value in sorted(sums, key=natural)}

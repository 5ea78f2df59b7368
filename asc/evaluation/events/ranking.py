"""Scores that need no threshold: precision-recall curves, average precision and PSDS."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torchmetrics.functional.classification import binary_precision_recall_curve

from asc.evaluation.events.timeline import Timeline
from asc.tasks.events import Runs

RECALLS = np.linspace(0, 1, 51)
LEAST_SHARED = 0.7  # of a detection and of a true event, as in DCASE's first scenario
MOST_FALSE_ALARMS = 100  # an hour, for each class
LEVELS_A_UNIT, LOWEST_LEVEL = 16, -10  # PSDS tries thresholds on this grid of log-odds


def ranking_scores(scores: np.ndarray, true: np.ndarray) -> dict[str, Any]:
    """Of one class's clips or segments: its average precision, and the best precision at each of RECALLS or more."""
    if not true.any():
        return {"average_precision": None, "precision_recall": None}
    ranks = np.unique(scores, return_inverse=True)[1] / len(scores)  # a sigmoid would make ties of sure scores
    curve = binary_precision_recall_curve(torch.from_numpy(ranks), torch.from_numpy(true).long(), validate_args=False)
    precision, recall = (each.double().numpy() for each in curve[:2])  # from the highest recall down
    best = np.maximum.accumulate(precision[:-1])[np.searchsorted(-recall[:-1], 1e-6 - RECALLS) - 1]
    return {"average_precision": float(-np.diff(recall) @ precision[:-1]), "precision_recall": best.round(4).tolist()}


def psds(timelines: Sequence[Timeline], seconds: float) -> float | None:
    """The polyphonic sound detection score (Bilen et al., 2020), for one timeline a class over `seconds` of sound.

    It is the mean, from 0 to 100 false alarms an hour, of the classes' mean recall less its deviation.
    """
    if not (curves := [_operating_points(each, seconds / 3600) for each in timelines if len(each.true)]):
        return None
    rates = np.unique(np.concatenate([[MOST_FALSE_ALARMS], *(own for own, _ in curves)]).clip(max=MOST_FALSE_ALARMS))
    recalls = np.array([best[own.searchsorted(rates[:-1], "right") - 1] for own, best in curves])
    return float((recalls.mean(0) - recalls.std(0)).clip(min=0) @ np.diff(rates) / MOST_FALSE_ALARMS)


def _operating_points(timeline: Timeline, hours: float) -> tuple[np.ndarray, np.ndarray]:
    """The rising rates of false alarms, and the best recall at each or below."""
    levels = np.floor(timeline.scores * LEVELS_A_UNIT)
    points = [(0.0, 0.0)]
    for level in np.unique(levels[levels >= LOWEST_LEVEL * LEVELS_A_UNIT]):
        found = timeline.times_of(Runs.above(levels, level - 0.5))
        right = shared_seconds(found, timeline.true) >= LEAST_SHARED * np.diff(found)[:, 0] - 1e-6
        hit = shared_seconds(timeline.true, found[right]) >= LEAST_SHARED * np.diff(timeline.true)[:, 0] - 1e-6
        points.append(((~right).sum() / hours, hit.mean()))
    rates, recalls = np.array(sorted(points)).T
    return rates, np.maximum.accumulate(recalls)


def shared_seconds(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How long each of (events, 2) overlaps the others, which are in order and do not overlap."""
    if not len(others):
        return np.zeros(len(times))
    so_far = np.append(0, np.diff(others).cumsum()).repeat(2)[1:-1]
    return np.diff(np.interp(times, others.ravel(), so_far))[:, 0]

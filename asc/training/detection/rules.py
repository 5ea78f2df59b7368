"""Fits each class's threshold and smoothing to a detector's scores on held-out recordings."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from asc.data.recording import Recording
from asc.evaluation.events.matching import overlapping
from asc.evaluation.events.ranking import shared_seconds
from asc.evaluation.events.timeline import Timeline, Track
from asc.tasks.events import Rule, Runs, gap_of
from asc.training.detection.resolution import lengths_and_gaps
from asc.training.thresholds import THRESHOLDS, Scaling, best_choices, clip_thresholds

REACHES = (1, 0, 2, 4)  # the neighbours on each side that a slice may be averaged with. The first is the usual
HYSTERESES = (1.0, 0.5)  # log-odds
LONGEST_GAP = 6  # slices
USUAL_THRESHOLD = 0.5  # log-odds
MARGIN = 0.25  # on a fitted threshold: new recordings hold more strange sounds than held-out ones do


def usual_rules(recordings: Sequence[Recording], classes: Sequence[str], step: float) -> list[Rule]:
    """A gap is closed if it is shorter than nearly all those between the class's annotated events."""
    found, rules = lengths_and_gaps(recordings), []
    for name in classes:
        lengths, gaps = found.get(name, ([np.inf], []))
        gap = 0.8 * float(np.quantile(gaps, 0.05)) if gaps else median(lengths) / 2
        reach = REACHES[0] * (median(lengths) > 4 * step)  # averaging would erase a briefer event
        rules.append(Rule(0.0, (2 * reach + 1) * step, min(gap, LONGEST_GAP * step), HYSTERESES[-1]))
    return rules


def fit_rules(tracks: Sequence[Track], classes: Sequence[str], usual: Sequence[Rule]) -> tuple[Scaling, list[Rule]]:
    """By the labels with times, or if there are none, by whether a class is found in the clips that have it."""
    if not any(track.true and track.is_timed for track in tracks):
        peaks = np.array([track.smoothed([REACHES[0]] * len(classes)).scores.max(0) for track in tracks])
        true = np.array([np.isin(classes, [label for *_, label in track.true]) for track in tracks])
        scaling = Scaling.of(peaks, true, int(true.sum()))
        levels = clip_thresholds(scaling(peaks), true)
        return scaling, [rule._replace(threshold=each) for rule, each in zip(usual, levels, strict=True)]
    tracks, step = [track for track in tracks if track.is_timed], tracks[0].slice_seconds
    scores, true = (np.concatenate(each) for each in zip(*map(_slices, Timeline.of_each(tracks, classes)), strict=True))
    scaling = Scaling.of(scores, true, sum(len(track.true) for track in tracks))
    f1, counts = np.zeros((len(classes), len(REACHES), len(HYSTERESES), len(THRESHOLDS))), np.zeros(len(classes))
    for place, reach in enumerate(REACHES):
        smooth = [track._replace(scores=scaling(track.scores)).smoothed([reach] * len(classes)) for track in tracks]
        for number, timeline in enumerate(Timeline.of_each(smooth, classes)):
            if count := len(timeline.true):
                counts[number], gap = count, gap_of(usual[number], step)
                f1[number, place] = [[_f1(timeline, each, own, gap) for each in THRESHOLDS] for own in HYSTERESES]
    numbers, thresholds = best_choices(f1.reshape(len(classes), -1, len(THRESHOLDS)), counts, USUAL_THRESHOLD)
    settings = [((2 * reach + 1) * step, hysteresis) for reach in REACHES for hysteresis in HYSTERESES]
    chosen = zip(thresholds.tolist(), (settings[each] for each in numbers), usual, strict=True)
    return scaling, [
        Rule(level + MARGIN, smoothing, rule.gap, own + MARGIN) for level, (smoothing, own), rule in chosen
    ]


def _slices(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Their scores, and whether the class fills at least half of each."""
    numbers = np.flatnonzero(np.isfinite(timeline.scores))
    times = timeline.times_of(Runs(numbers, numbers + 1, numbers))
    return timeline.scores[numbers], shared_seconds(times, timeline.true) >= timeline.slice_seconds / 2


def _f1(timeline: Timeline, threshold: float, hysteresis: float, gap: int) -> float:
    """The mean of two: by duration, and by events, where one that is split or joined with others counts once."""
    runs = Runs.above(timeline.scores, threshold - hysteresis).joined(gap)
    found, true = timeline.times_of(runs.only(runs.peaks >= threshold)), timeline.true
    by_duration = shared_seconds(found, true).sum() / (np.diff(found).sum() + np.diff(true).sum())
    by_events = min(overlapping(found, true).sum(), overlapping(true, found).sum()) / (len(found) + len(true))
    return float(by_duration + by_events)

"""Compares found events with true ones, as sed_eval does (Mesaros et al., 2016). Memory does not grow with them."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from asc.data.labels.annotation import Stretch
from asc.iterables import index_by

OFFSET_SHARE = 0.2  # of a true event's length: its end may be missed by this much, if that is more than the collar
F1_KINDS = ("segment", "event", "onset")


class Tolerance(NamedTuple):
    """In seconds."""

    segment: float = 1.0  # segment scores ask only whether a class sounds in each stretch of this length
    collar: float = 0.2  # how far an event's start and end may be missed

    @classmethod
    def of(cls, events: Iterable[Stretch]) -> "Tolerance":
        """DCASE's, or a finer one for brief events. It depends on the annotations alone, so models compare."""
        usual = median([offset - onset for onset, offset, _ in events if offset < math.inf] or [1])
        return cls() if usual >= 0.25 else cls(0.1, 0.05) if usual >= 0.025 else cls(0.01, 0.01)


class EventCounts:
    """Adds up recordings, class by class."""

    def __init__(self, classes: Sequence[str], tolerance: Tolerance) -> None:
        self.classes, self.tolerance, self.seconds = classes, tolerance, 0.0
        self.counts = {name: np.zeros((len(F1_KINDS), 3), int) for name in classes}  # hits, true and found
        self.false_alarms = dict.fromkeys(classes, 0)

    def add(self, true: Iterable[Stretch], found: Iterable[Sequence[Any]], seconds: float) -> None:
        """One recording. True events of one class must not overlap. Those of other classes are ignored."""
        self.seconds += seconds
        sides = [index_by(side, lambda event: event[2]) for side in (true, found)]
        for name in (sides[0].keys() | sides[1].keys()) & self.counts.keys():
            own, other = (np.reshape(sorted(tuple(each[:2]) for each in side.get(name, [])), (-1, 2)) for side in sides)
            sounding, marked = (segments_of(each, self.tolerance.segment) for each in (own, other))
            self.counts[name][0] += len(np.intersect1d(sounding, marked)), len(sounding), len(marked)
            for kind, with_ends in ((1, True), (2, False)):
                self.counts[name][kind] += _matches(own, other, self.tolerance.collar, with_ends), len(own), len(other)
            self.false_alarms[name] += int((~overlapping(other, own)).sum())

    def scores(self) -> dict[str, Any]:
        """F1 is the mean over the classes that have true events, and None if there are none."""
        hours, per_class = self.seconds / 3600, {}
        for name, counts in self.counts.items():
            hits, true, found = counts[0].tolist()
            per_class[name] = {
                **{f"{kind}_f1": f1_of(*own) for kind, own in zip(F1_KINDS, counts.tolist(), strict=True)},
                "precision": hits / found if found else None,
                "recall": hits / true if true else None,
                "false_alarms_per_hour": self.false_alarms[name] / hours,
                "n_true": int(counts[1, 1]),
                "n_found": int(counts[1, 2]),
            }
        return {
            **{key: mean_over_classes(per_class, key) for key in (f"{kind}_f1" for kind in F1_KINDS)},
            "false_alarms_per_hour": sum(self.false_alarms.values()) / hours,
            "false_alarms": sum(self.false_alarms.values()),
            "hours": hours,
            "segment_seconds": self.tolerance.segment,
            "collar_seconds": self.tolerance.collar,
            "per_class": per_class,
        }


def f1_of(hits: int, true: int, found: int) -> float | None:
    return 2 * hits / (true + found) if true else None


def mean_over_classes(per_class: dict[str, dict[str, Any]], key: str) -> float | None:
    values = [own[key] for own in per_class.values() if own.get(key) is not None]
    return fmean(values) if values else None


def segments_of(times: np.ndarray, seconds: float) -> np.ndarray:
    """The numbers of the segments that (events, 2) touch."""
    scaled = (times / seconds).round(6)
    return np.unique(ranges(np.floor(scaled[:, 0]).astype(int), np.ceil(scaled[:, 1]).astype(int)))


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """All of each range's numbers, in turn."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - lengths.cumsum(), lengths)


def overlapping(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which of (events, 2) share any time with the others, which are in order and do not overlap."""
    return others[:, 1].searchsorted(times[:, 0], "right") < others[:, 0].searchsorted(times[:, 1])


def _matches(true: np.ndarray, found: np.ndarray, collar: float, with_ends: bool) -> int:
    """The most pairs that can be made, with no event in two."""
    collar += 1e-9
    firsts, stops = found[:, 0].searchsorted(true[:, 0] - collar), found[:, 0].searchsorted(true[:, 0] + collar)
    rows, columns = np.repeat(np.arange(len(true)), stops - firsts), ranges(firsts, stops)
    if with_ends:
        slack = np.maximum(collar, OFFSET_SHARE * (true[rows, 1] - true[rows, 0]))
        near = np.abs(true[rows, 1] - found[columns, 1]) <= slack
        rows, columns = rows[near], columns[near]
    if not len(rows):
        return 0
    pairs = csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), (len(true), len(found)))
    return int((maximum_bipartite_matching(pairs) >= 0).sum())

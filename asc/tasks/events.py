"""From the log-odds of a recording's slices to its events, block by block. It needs no torch."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from asc.iterables import batched

LEAST_HYSTERESIS = 0.5
BLOCK_SLICES = 4096


class Rule(NamedTuple):
    """When a class counts as present. A tagger needs only the threshold."""

    threshold: float = 0.0  # in log-odds
    smoothing: float = 0.0  # the seconds over which the log-odds are averaged first
    gap: float = 0.0  # stretches that lie at most this many seconds apart are one event
    hysteresis: float = 0.0  # an event reaches the threshold, and lasts while its log-odds stay within this of it

    def with_threshold(self, threshold: float) -> "Rule":
        """Events keep their edges: a higher threshold only drops the weak ones, and a lower one adds some."""
        level = min(self.threshold - self.hysteresis, threshold - min(self.hysteresis, LEAST_HYSTERESIS))
        return self._replace(threshold=threshold, hysteresis=threshold - level)


class Event(NamedTuple):
    """What `detect` returns for each sound that it finds."""

    onset: float  # seconds from the recording's start
    offset: float
    label: str
    probability: float  # the highest that it reaches


class Runs(NamedTuple):
    """Stretches of one class's slices, in order."""

    starts: np.ndarray
    stops: np.ndarray
    peaks: np.ndarray

    @classmethod
    def above(cls, scores: np.ndarray, level: float, first: int = 0) -> "Runs":
        """`first` is the number of the first slice."""
        starts, stops = np.flatnonzero(np.diff(scores > level, prepend=False, append=False)).reshape(-1, 2).T
        return cls(starts + first, stops + first, np.maximum.reduceat(scores, starts))

    def joined(self, gap: int) -> "Runs":
        """With those made one that have at most `gap` slices between them."""
        apart = self.starts[1:] - self.stops[:-1] > gap
        firsts, lasts = (np.flatnonzero(np.insert(apart, at, len(self.starts) > 0)) for at in (0, len(apart)))
        return Runs(self.starts[firsts], self.stops[lasts], np.maximum.reduceat(self.peaks, firsts))

    def only(self, kept: np.ndarray | slice) -> "Runs":
        return Runs(*(each[kept] for each in self))


def find_events(
    scores: Iterable[np.ndarray], slice_seconds: float, rules: Sequence[Rule], classes: Sequence[str]
) -> Iterator[Event]:
    """From consecutive (slices, classes) log-odds. The result does not depend on how they are divided."""
    blocks = map(np.concatenate, batched(scores, len, BLOCK_SLICES))
    last: dict[int, Runs] = {}  # of each class: the next block may continue it
    levels, first = np.array([rule.threshold - rule.hysteresis for rule in rules]), 0

    def events(number: int, runs: Runs) -> Iterator[Event]:
        for start, stop, peak in zip(*runs.only(runs.peaks >= rules[number].threshold), strict=True):
            onset, offset = (round(int(each) * slice_seconds, 9) for each in (start, stop))
            yield Event(onset, offset, classes[number], float(probability_of(peak)))

    for block in smoothed(blocks, [reach_of(rule, slice_seconds) for rule in rules]):
        for number in np.flatnonzero((block > levels).any(0)).tolist():
            runs = Runs.above(block[:, number], levels[number], first)
            if number in last:
                runs = Runs(*map(np.concatenate, zip(last[number], runs, strict=True)))
            runs = runs.joined(gap_of(rules[number], slice_seconds))
            last[number] = runs.only(slice(-1, None))
            yield from events(number, runs.only(slice(-1)))
        first += len(block)
    for number, runs in last.items():
        yield from events(number, runs)


def ended(events: Iterable[Event], seconds: float) -> list[Event]:
    """In order, and not past the end of the recording, as its last slice may be."""
    return sorted(event._replace(offset=min(event.offset, round(seconds, 9))) for event in events)


def reach_of(rule: Rule, slice_seconds: float) -> int:
    """How many neighbours on each side a slice is averaged with."""
    return int(rule.smoothing / slice_seconds / 2 + 1e-6)


def gap_of(rule: Rule, slice_seconds: float) -> int:
    return int(rule.gap / slice_seconds + 1e-6)


def smoothed(blocks: Iterable[np.ndarray], reaches: Sequence[int]) -> Iterator[np.ndarray]:
    """Moving means of consecutive (slices, classes) blocks. The first and the last slice are repeated."""
    most, held = max(reaches), None
    for block in chain(blocks, [None]):
        if held is None:
            if block is None:
                return
            held = block[:1].repeat(most, 0)
        held = np.concatenate([held, held[-1:].repeat(most, 0) if block is None else block])
        if (count := len(held) - 2 * most) > 0:
            means = np.empty((count, held.shape[1]))
            for reach in set(reaches):
                columns = held[:, (own := np.equal(reaches, reach))].astype(np.float64)
                shifted = (columns[shift : shift + count] for shift in range(most - reach, most + reach + 1))
                means[:, own] = sum(shifted) / (2 * reach + 1)
            yield means
            held = held[count:]


def probability_of(log_odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, np.negative(log_odds)))

"""A timeline's stretches, its settings, and its agreement with a reference. Nothing here needs torch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from asc.errors import check_range

SILENCE, UNKNOWN = "silence", "unknown"


class Segment(NamedTuple):
    onset: float
    offset: float
    label: str
    probability: float  # 1 for silence; for unknown, that of the likeliest class


@dataclass(frozen=True)
class Settings:
    smoothing: float = 6.0  # the price of a change of label, in nats times seconds
    min_duration: float = 1.0  # seconds
    threshold: float = 0.0  # a stretch less probable than this is unknown
    silence_db: float = -80.0  # a level below this, relative to full scale, is silence

    def __post_init__(self) -> None:
        check_range("smoothing", self.smoothing, 0, 1000)
        check_range("min_duration", self.min_duration, 0, 3600)
        check_range("threshold", self.threshold, 0, 1)
        check_range("silence_db", self.silence_db, -300, 0)


class Agreement(NamedTuple):
    label: str
    precision: float | None  # None if the label was never given
    recall: float | None  # None if the reference lacks it
    seconds: float  # in the reference


def agreement(
    segments: Sequence[Segment], reference: Sequence[tuple[float, float, str]]
) -> tuple[float, list[Agreement]]:
    """The accuracy and each label's scores, by duration. Time that the reference leaves unlabelled is not counted."""
    true: dict[str, float] = defaultdict(float)
    given: dict[str, float] = defaultdict(float)
    right: dict[str, float] = defaultdict(float)
    first, reached = 0, 0.0
    for onset, offset, label in sorted(reference):
        onset = max(onset, reached)  # labels that overlap count once
        reached = max(reached, offset)
        while first < len(segments) and segments[first].offset <= onset:
            first += 1
        for index in range(first, len(segments)):
            segment = segments[index]
            if (shared := min(offset, segment.offset) - max(onset, segment.onset)) <= 0:
                break
            true[label] += shared
            given[segment.label] += shared
            right[label] += shared * (label == segment.label)
    rows = [
        Agreement(label, _share(right[label], given[label]), _share(right[label], true[label]), true[label])
        for label in sorted({*true, *given})
    ]
    return _share(sum(right.values()), sum(true.values())) or 0.0, rows


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None

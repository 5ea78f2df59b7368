"""A timeline's stretches and its settings. Nothing here needs torch."""

from dataclasses import dataclass
from typing import NamedTuple

from asc.errors import check_range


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

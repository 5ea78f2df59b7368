"""A timeline's segments and its settings. Nothing here needs torch."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from asc.settings import Flag, Settings, between, optional


class _Stretch(NamedTuple):
    onset: float
    offset: float
    label: str
    probability: float  # 1 for silence; for unknown, that of the likeliest class


class Segment(_Stretch):
    """An item of what `segment` returns: `for onset, offset, label, probability in model.segment("long.wav")`."""

    nearest = ""  # the likeliest class, and nothing for silence. It is not among the four values that unpack

    @classmethod
    def of(cls, onset: float, offset: float, label: str, probability: float, nearest: str) -> "Segment":
        segment = cls(onset, offset, label, probability)
        segment.nearest = nearest
        return segment


@dataclass(frozen=True)
class SegmentSettings(Settings):
    smoothing: Annotated[float, between(0, 1000)] = 6.0  # the penalty for a change of label, in nats times seconds
    min_duration: Annotated[float, between(0, 3600)] = 1.0  # seconds
    threshold: Annotated[float, between(0, 1)] = 0.0  # a segment less probable than this is unknown
    # A level below this, relative to full scale, is silence. None is the model's own.
    silence_db: Annotated[float | None, optional(between(-300, 0))] = None
    closed: Flag = False  # always pick a class

"""A timeline's segments and its settings. Nothing here needs torch."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from asc.settings import Settings, between


class Segment(NamedTuple):
    """An item of what `segment` returns: `for onset, offset, label, probability in model.segment("long.wav")`."""

    onset: float
    offset: float
    label: str
    probability: float  # 1 for silence; for unknown, that of the likeliest class


@dataclass(frozen=True)
class SegmentSettings(Settings):
    smoothing: Annotated[float, between(0, 1000)] = 6.0  # the penalty for a change of label, in nats times seconds
    min_duration: Annotated[float, between(0, 3600)] = 1.0  # seconds
    threshold: Annotated[float, between(0, 1)] = 0.0  # a segment less probable than this is unknown
    silence_db: Annotated[float, between(-300, 0)] = -80.0  # a level below this, relative to full scale, is silence

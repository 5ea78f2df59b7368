"""`asc predict` with a tagger: every label that is present."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc.errors import UserError
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.inference.thresholds import Thresholds, rules_with
from asc.models.model import Model
from asc.tasks.events import probability_of
from asc.windows import Window


@dataclass(frozen=True)
class Tags:
    """What a tagger says of a recording, or of the block from `onset` to `offset` seconds."""

    path: Path | None  # None for an array
    onset: float
    offset: float
    labels: list[str]  # those that reach their thresholds, from the likeliest down. Silence has none
    classes: list[str]
    log_odds: np.ndarray  # (classes,)

    @property
    def probabilities(self) -> dict[str, float]:
        """Every class, from the likeliest down. They need not add up to 1."""
        pairs = zip(self.classes, probability_of(self.log_odds).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))


def tag_each(
    model: Model, sources: Sequence[Source], block_seconds: float | None = None, threshold: Thresholds = None
) -> Iterator[Tags | UserError]:
    """A bad recording's error stands in its place."""
    thresholds = np.array([rule.threshold for rule in rules_with(model, threshold)])
    for windows, source in zip(stream_windows(model, model.score_windows, sources), sources, strict=True):
        peaks: list[float] = []
        try:
            decisions = model.task.decide(_noting_peaks(windows, peaks), model.slice_seconds, block_seconds)
        except UserError as error:
            yield error
            continue
        has_sound = max(peaks) > 10 ** (model.silence_db / 10)
        for onset, offset, _, scores in decisions:
            present = [number for number in np.argsort(-scores) if has_sound and scores[number] >= thresholds[number]]
            yield Tags(source.path, onset, offset, [model.classes[each] for each in present], model.classes, scores)


def _noting_peaks(windows: Iterator[Window], peaks: list[float]) -> Iterator[Window]:
    for window in windows:
        peaks.append(window.sound.peak)
        yield window

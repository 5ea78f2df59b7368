"""`asc predict`: a label for each recording, or for each of its blocks."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from asc.data.labels.annotation import SILENCE, UNKNOWN
from asc.errors import UserError
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.models.model import Model
from asc.windows import AudioBatch, Sound, Window, audible


@dataclass(frozen=True)
class Prediction:
    """What a model says of a recording, or of the block from `onset` to `offset` seconds."""

    path: Path | None  # None for an array
    onset: float
    offset: float
    label: str  # the nearest class, or `silence` or `unknown`
    probability: float  # of the nearest class; 1 for silence
    classes: list[str]
    log_probabilities: np.ndarray  # (classes,)
    nearest: str  # the likeliest class, unless a vote decided

    @property
    def probabilities(self) -> dict[str, float]:
        """Every class: the nearest first, then from the likeliest down."""
        pairs = zip(self.classes, np.exp(self.log_probabilities).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (pair[0] != self.nearest, -pair[1])))


def predict_each(
    model: Model, sources: Sequence[Source], block_seconds: float | None = None, closed: bool = False
) -> Iterator[Prediction | UserError]:
    """A bad recording's error stands in its place."""

    def score(batches: Sequence[AudioBatch]) -> Iterator[Iterator[tuple[Any, Sound]]]:
        # A window's remoteness says little of one block in it.
        for scores, sounds, remoteness in model.score_batches(batches, closed or block_seconds is not None):
            yield zip(zip(scores.numpy(), remoteness.tolist(), strict=True), sounds, strict=True)

    for windows, source in zip(stream_windows(model, score, sources), sources, strict=True):
        heard = _Heard(model)
        try:
            scored = map(heard.add, windows)
            decisions = model.task.decide(scored, model.slice_seconds, block_seconds, vote=model.weights == [1])
        except UserError as error:
            yield error
            continue
        for onset, offset, index, scores in decisions:
            nearest, probability = model.classes[index], math.exp(scores[index])
            label = nearest if closed else heard.no_class(onset, offset) or nearest
            probability = 1.0 if label == SILENCE != nearest else probability
            yield Prediction(source.path, onset, offset, label, probability, model.classes, scores, nearest)


class _Heard:
    """Where a recording holds sound, and how far that lies from the model's classes."""

    def __init__(self, model: Model) -> None:
        self.floor = 10 ** (model.silence_db / 10)
        self.spans: list[tuple[float, float]] = []
        self.windows: list[tuple[Sound, float, float]] = []  # each one's sound, its seconds and its remoteness

    def add(self, window: Window) -> Window:
        """Takes a window of scores and remoteness, and gives one of scores."""
        (scores, remoteness), sound = window.values, window.sound
        if sound.peak > self.floor:
            spans = [
                (window.onset + start, window.onset + stop) for start, stop in sound.spans or [(0, window.seconds)]
            ]
            self.spans += spans
            self.windows.append((sound, sum(stop - start for start, stop in spans), remoteness))
        return window._replace(values=scores)

    def no_class(self, onset: float, offset: float) -> str | None:
        following = bisect(self.spans, onset, key=lambda span: span[1])
        if following == len(self.spans) or self.spans[following][0] >= offset:
            return SILENCE
        return UNKNOWN if self._is_remote else None

    @cached_property
    def _is_remote(self) -> bool:
        counted = compress(self.windows, audible([sound for sound, _, _ in self.windows]))
        return sum(seconds * (remoteness - 1) for _, seconds, remoteness in counted) > 0

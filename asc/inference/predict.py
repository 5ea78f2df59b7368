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
import torch

from asc.data.labels.annotation import SILENCE, UNKNOWN
from asc.errors import UserError
from asc.features.cleaning import Cleaning
from asc.features.pauses import runs_of
from asc.features.powers import frame_powers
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

    floor = 10 ** (model.silence_db / 10)

    def score(batches: Sequence[AudioBatch]) -> Iterator[Iterator[tuple[Any, Sound]]]:
        # A window's remoteness says little of one block in it.
        scored = model.score_batches(batches, closed or block_seconds is not None)
        for batch, (scores, sounds, remoteness) in zip(batches, scored, strict=True):
            if closed or block_seconds is None:
                spans = [[(0, batch.samples.shape[2] / batch.rate)] * (each.peak > floor) for each in sounds]
            else:
                spans = _loud_spans(batch, floor, is_spectrogram=model.members[0].extractor.frame_seconds is not None)
            yield zip(zip(scores.numpy(), remoteness.tolist(), spans, strict=True), sounds, strict=True)

    for windows, source in zip(stream_windows(model, score, sources), sources, strict=True):
        heard = _Heard(model.slice_seconds)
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


def _loud_spans(batch: AudioBatch, floor: float, is_spectrogram: bool) -> list[list[Any]]:
    """For each window, the seconds from and to which it lies above the floor."""
    size = 1 if is_spectrogram else Cleaning().frame_size(batch.rate)
    loud = (
        batch.samples.any(1) if is_spectrogram else frame_powers(torch.from_numpy(batch.samples), size).numpy() > floor
    )
    return [(runs_of(marks) * size / batch.rate).tolist() for marks in loud]


class _Heard:
    """Where a recording holds sound, and how far that lies from the model's classes."""

    def __init__(self, slice_seconds: float) -> None:
        self.slice_seconds = slice_seconds
        self.spans: list[tuple[float, float]] = []
        self.windows: list[tuple[Sound, float, float]] = []  # each one's sound, its weight and its remoteness

    def add(self, window: Window) -> Window:
        """Takes a window of scores, remoteness and loud spans, and gives one of scores."""
        scores, remoteness, spans = window.values
        window = window._replace(values=scores)
        if spans:
            self.spans += [(window.onset + start, window.onset + stop) for start, stop in spans]
            self.windows.append((window.sound, window.count_sounding(self.slice_seconds), remoteness))
        return window

    def no_class(self, onset: float, offset: float) -> str | None:
        following = bisect(self.spans, onset, key=lambda span: span[1])
        if following == len(self.spans) or self.spans[following][0] >= offset:
            return SILENCE
        return UNKNOWN if self._is_remote else None

    @cached_property
    def _is_remote(self) -> bool:
        counted = compress(self.windows, audible([sound for sound, _, _ in self.windows]))
        return sum(weight * (remoteness - 1) for _, weight, remoteness in counted) > 0

"""`asc predict`: a label for each recording, or for each of its blocks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc.errors import UserError
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.models.model import Model


@dataclass(frozen=True)
class Prediction:
    """What a model says of a recording, or of the block from `onset` to `offset` seconds."""

    path: Path | None  # None for an array
    onset: float
    offset: float
    label: str  # the likeliest class, unless a vote decided
    probability: float
    classes: list[str]
    log_probabilities: np.ndarray  # (classes,)

    @property
    def probabilities(self) -> dict[str, float]:
        """Every class: the label first, then from the likeliest down."""
        pairs = zip(self.classes, np.exp(self.log_probabilities).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (pair[0] != self.label, -pair[1])))


def predict_each(
    model: Model, sources: Sequence[Source], block_seconds: float | None = None
) -> Iterator[Prediction | UserError]:
    """A bad recording's error stands in its place."""
    recordings = stream_windows(model, lambda batches: [each.numpy() for each in model.score_batches(batches)], sources)
    for windows, source in zip(recordings, sources, strict=True):
        try:
            decisions = model.task.decide(windows, model.slice_seconds, block_seconds, vote=model.weights == [1])
        except UserError as error:
            yield error
            continue
        for onset, offset, index, scores in decisions:
            label, probability = model.classes[index], math.exp(scores[index])
            yield Prediction(source.path, onset, offset, label, probability, model.classes, scores)

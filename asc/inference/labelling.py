"""A label for each recording, or for each of its blocks, as training decides it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from asc.errors import UserError
from asc.inference.counting import Tallier
from asc.inference.fusion import Fusion, fused
from asc.inference.pipeline import Pipeline, side_by_side
from asc.inference.sources import Source

RECORDINGS_AT_ONCE = 256
SECONDS_AT_ONCE = 600  # of sound: results follow one another closely


@dataclass(frozen=True)
class Prediction:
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


def label_each(
    fusion: Fusion, sources: Sequence[Source], block_seconds: float | None = None
) -> Iterator[list[Prediction] | UserError]:
    """For each recording its one prediction, or one for each block, or else its fault."""
    streams = enumerate(side_by_side([Pipeline(group) for group in fusion.groups], sources))
    # Blocks that the members disagree on are the fault of one recording, so those go one by one.
    most = RECORDINGS_AT_ONCE if block_seconds is None else 1
    while True:
        counters = [Tallier(fusion, group, block_seconds) for group in fusion.groups]
        heard: list[Source | UserError] = []
        seconds = 0.0
        for number, pieces in islice(streams, most):
            heard.append(sources[number])
            for counter, own in zip(counters, pieces, strict=True):
                try:
                    counter.add(own)
                except UserError as error:
                    heard[-1] = error
            if (seconds := seconds + counters[0].seconds[-1]) > SECONDS_AT_ONCE:
                break
        if not heard:
            return
        yield from _labels(fusion, heard, counters)


def _labels(
    fusion: Fusion, heard: Sequence[Source | UserError], counters: Sequence[Tallier]
) -> list[list[Prediction] | UserError]:
    found: dict[int, list[Prediction]] = defaultdict(list)
    if sources := {number: each for number, each in enumerate(heard) if isinstance(each, Source)}:
        first, *others = [each for counter in counters for each in counter.decisions(torch.tensor(list(sources)))]
        if not all(torch.equal(each.onset, first.onset) for each in others):
            return [
                UserError(f"{sources[0].name}: the models' slices fill different blocks; fuse models with equal slices")
            ]
        scores = fused([each.log_probabilities for each in (first, *others)]).numpy()
        predicted = (scores.argmax(1) if others else first.predicted).tolist()
        numbers, onsets = first.recording.tolist(), first.onset.tolist()
        for number, onset, following, index, row in zip(
            numbers, onsets, [*onsets[1:], 0], predicted, scores, strict=True
        ):
            offset, label = following or counters[0].seconds[number], fusion.classes[index]
            found[number].append(
                Prediction(sources[number].path, onset, offset, label, math.exp(row[index]), fusion.classes, row)
            )
    return [each if isinstance(each, UserError) else found[number] for number, each in enumerate(heard)]

"""A label for each recording, or for each of its blocks, as training decides it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from asc.errors import UserError
from asc.inference.fusion import Fusion, fused
from asc.inference.pipeline import Piece, Pipeline, side_by_side, slice_onsets
from asc.inference.sources import Source
from asc.models.decisions import Decisions, Tally, conclude, tally
from asc.models.saved import TrainedModel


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
    streams = side_by_side([Pipeline(group) for group in fusion.groups], sources)
    for number, pieces in enumerate(streams):
        try:
            yield _label(fusion, sources[number], pieces, block_seconds)
        except UserError as error:
            yield error


def _label(
    fusion: Fusion, source: Source, pieces: Sequence[Iterator[Piece]], block_seconds: float | None
) -> list[Prediction]:
    decisions = []
    for group, own in zip(fusion.groups, pieces, strict=True):
        seconds, decided = _decide(fusion, group, own, block_seconds)
        decisions += decided
    first = decisions[0]
    if not all(torch.equal(each.onset, first.onset) for each in decisions):
        raise UserError(f"{source.name}: the models' slices fill different blocks; fuse models with equal slices")
    scores = fused([each.log_probabilities for each in decisions]).numpy()
    predicted = (first.predicted if len(decisions) == 1 else scores.argmax(1)).tolist()
    times = [*first.onset.tolist(), seconds]
    return [
        Prediction(source.path, onset, offset, fusion.classes[index], float(np.exp(row[index])), fusion.classes, row)
        for onset, offset, index, row in zip(times, times[1:], predicted, scores, strict=False)
    ]


def _decide(
    fusion: Fusion, group: Sequence[TrainedModel], pieces: Iterator[Piece], block_seconds: float | None
) -> tuple[float, list[Decisions]]:
    """The recording's length, and each member's decisions."""
    slice_seconds = group[0].extractor.front_end.slice_seconds
    tallies: list[list[Tally]] = [[] for _ in group]
    seconds = 0.0
    for piece in pieces:
        seconds += piece.window.seconds
        centres = (slice_onsets(piece.window, slice_seconds) + slice_seconds / 2).repeat(len(piece.window.values))
        recording = torch.zeros(len(centres), dtype=torch.long)
        for member, own, scores in zip(group, tallies, piece.outputs, strict=True):
            own.append(tally(fusion.aligned(member, scores.flatten(0, 1)), recording, centres, block_seconds))
    return seconds, [
        conclude(Tally(*map(torch.cat, zip(*own, strict=True))), [seconds], member.temperature, block_seconds)
        for member, own in zip(group, tallies, strict=True)
    ]

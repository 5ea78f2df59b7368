"""Adds up the slices' scores of recordings as they stream by."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from asc.features.slices import Slices
from asc.inference.fusion import Fusion
from asc.inference.pipeline import Piece
from asc.models.decisions import Decisions, Tally, conclude, tally
from asc.models.saved import TrainedModel


class Tallier:
    """Tallies some recordings for the members that share a front end. For short clips that is done all at once."""

    def __init__(self, fusion: Fusion, group: Sequence[TrainedModel], block_seconds: float | None) -> None:
        self.fusion, self.group, self.block_seconds = fusion, group, block_seconds
        self.seconds: list[float] = []  # of each recording
        self.waiting: list[tuple[int, Piece]] = []
        self.tallies: list[list[Tally]] = [[] for _ in group]

    def add(self, pieces: Iterator[Piece]) -> None:
        self.seconds.append(0.0)
        for piece in pieces:
            if piece.window.onset:  # a long recording must not pile up
                self._tally()
            self.seconds[-1] += piece.window.seconds
            self.waiting.append((len(self.seconds) - 1, piece))

    def _tally(self) -> None:
        if not self.waiting:
            return
        numbers, pieces = zip(*self.waiting, strict=True)
        self.waiting = []
        layouts = [[piece.window.place] for piece in pieces]
        slice_seconds = self.group[0].extractor.front_end.slice_seconds
        for index, (member, own) in enumerate(zip(self.group, self.tallies, strict=True)):
            scores = self.fusion.aligned(member, torch.cat([piece.outputs[index].flatten(0, 1) for piece in pieces]))
            slices = Slices.laid_out(scores, layouts, slice_seconds)
            own.append(tally(scores, torch.tensor(numbers)[slices.recording], slices.centres, self.block_seconds))

    def decisions(self, wanted: Tensor) -> list[Decisions]:
        """Each member's, on the recordings with these numbers."""
        self._tally()
        found = []
        for member, own in zip(self.group, self.tallies, strict=True):
            whole = Tally(*map(torch.cat, zip(*own, strict=True)))
            kept = torch.isin(whole.recording, wanted)
            counted = Tally(*(part[kept] for part in whole))
            found.append(conclude(counted, self.seconds, member.temperature, self.block_seconds))
        return found

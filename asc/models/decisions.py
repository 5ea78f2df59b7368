"""From the log-probabilities of slices to the decision on a clip or a block."""

from typing import NamedTuple

import torch
from torch import Tensor

from asc.features.slices import Slices
from asc.features.spectral import count_slices


class Decisions(NamedTuple):
    recording: Tensor  # (decisions,) which recording each is about
    onset: Tensor  # (decisions,) seconds into it
    log_probabilities: Tensor  # (decisions, classes)
    predicted: Tensor  # (decisions,)


class Tally(NamedTuple):
    """All that decisions need of some slices. A long recording is tallied window by window."""

    recording: Tensor  # (rows,)
    block: Tensor  # (rows,) which of its blocks; 0 without blocks
    sums: Tensor  # (rows, classes) of log-probabilities
    votes: Tensor  # (rows, classes) how many slices chose each

    def merged(self) -> "Tally":
        """One row for each block of each recording, in order."""
        stride = int(self.block.max()) + 1
        keys, row = (self.recording * stride + self.block).unique(return_inverse=True)
        sums, votes = (part.new_zeros(len(keys), part.shape[1]).index_add_(0, row, part) for part in self[2:])
        return Tally(keys // stride, keys % stride, sums, votes)


def decide(scores: Tensor, slices: Slices, temperature: float = 1.0, block_seconds: float | None = None) -> Decisions:
    """Average (slices, classes) log-probabilities over each recording, and take the likeliest class.

    With `block_seconds`, recordings are cut into blocks. Each goes to the class that most of its slices choose,
    and a tie to the higher mean log-probability.
    """
    counted = tally(scores, slices.recording, slices.centres, block_seconds)
    return conclude(counted, slices.seconds.tolist(), temperature, block_seconds)


def tally(scores: Tensor, recording: Tensor, centres: Tensor, block_seconds: float | None) -> Tally:
    """A slice belongs to the block that holds its centre. A block that holds none is left out."""
    block = torch.zeros_like(recording) if block_seconds is None else (centres / block_seconds).long()
    votes = torch.nn.functional.one_hot(scores.argmax(1), scores.shape[1])
    return Tally(recording, block, scores.double(), votes).merged()


def conclude(counted: Tally, seconds: list[float], temperature: float, block_seconds: float | None) -> Decisions:
    """The decisions on recordings of these lengths, once all their slices are tallied."""
    if block_seconds is not None:
        last = torch.tensor([count_slices(length, block_seconds) - 1 for length in seconds])
        counted = counted._replace(block=counted.block.minimum(last[counted.recording]))
    recording, block, sums, votes = counted.merged()
    means = (sums / votes.sum(1, keepdim=True) / temperature).log_softmax(1)
    eligible = means if block_seconds is None else means.masked_fill(votes < votes.amax(1, keepdim=True), -torch.inf)
    return Decisions(recording, block.double() * (block_seconds or 0), means, eligible.argmax(1))

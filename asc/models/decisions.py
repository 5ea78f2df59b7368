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


def decide(scores: Tensor, slices: Slices, temperature: float = 1.0, block_seconds: float | None = None) -> Decisions:
    """Average (slices, classes) log-probabilities over each recording, and take the likeliest class.

    With `block_seconds`, recordings are cut into blocks. Each goes to the class that most of its slices choose,
    and a tie to the higher mean log-probability.
    """
    if block_seconds is None:
        recording = torch.arange(len(slices.seconds))
        means = _normalised_means(scores, slices.recording, len(recording), temperature)
        return Decisions(recording, torch.zeros(len(recording), dtype=torch.float64), means, means.argmax(1))
    counts = torch.tensor([count_slices(seconds, block_seconds) for seconds in slices.seconds.tolist()])
    recording, first = torch.repeat_interleave(counts), counts.cumsum(0) - counts
    within = ((slices.times + slices.slice_seconds / 2) / block_seconds).long().minimum(counts[slices.recording] - 1)
    # A block that holds no slice's centre, being shorter than a slice, is left out.
    blocks, block = (first[slices.recording] + within).unique(return_inverse=True)
    means = _normalised_means(scores, block, len(blocks), temperature)
    votes = torch.zeros_like(means).index_put_((block, scores.argmax(1)), means.new_ones(()), accumulate=True)
    predicted = means.masked_fill(votes < votes.amax(1, keepdim=True), -torch.inf).argmax(1)
    onset = (blocks - first[recording[blocks]]).double() * block_seconds
    return Decisions(recording[blocks], onset, means, predicted)


def _normalised_means(scores: Tensor, index: Tensor, count: int, temperature: float) -> Tensor:
    sums = torch.zeros(count, scores.shape[1], dtype=torch.float64).index_add_(0, index, scores.double())
    return (sums / index.bincount(minlength=count)[:, None] / temperature).log_softmax(1)

"""Decisions by the mean of a recording's slices, or of each block's."""

from collections.abc import Callable, Iterable

import numpy as np

from asc.features.spectral import count_slices
from asc.tasks.task import Decision
from asc.windows import Window, audible

Normaliser = Callable[[np.ndarray], np.ndarray]  # of mean scores


def mean_decisions(
    windows: Iterable[Window], slice_seconds: float, block_seconds: float | None, vote: bool, normalised: Normaliser
) -> list[Decision]:
    if block_seconds is not None:
        return _decide_blocks(windows, slice_seconds, block_seconds, vote, normalised)
    means, weights, sounds, seconds = [], [], [], 0.0
    for window in windows:
        means.append(window.values.mean((0, 1), dtype=np.float64))
        weights.append(window.count_sounding(slice_seconds))
        sounds.append(window.sound._replace(spans=()))
        seconds += window.seconds
    mean = means[0] if len(means) == 1 else np.average(means, 0, np.multiply(weights, audible(sounds)))
    return [Decision(0.0, seconds, int(mean.argmax()), normalised(mean))]


def _decide_blocks(
    windows: Iterable[Window], slice_seconds: float, block_seconds: float, vote: bool, normalised: Normaliser
) -> list[Decision]:
    """A slice belongs to the block that holds its centre, and a block that holds none is left out.

    With `vote` a block goes to the class that most of its slices choose, and a tie to the higher mean score.
    """
    parts, seconds = [], 0.0
    for window in windows:
        blocks = ((window.slice_onsets(slice_seconds) + slice_seconds / 2) / block_seconds).astype(int)
        votes = (window.values.argmax(2)[..., None] == np.arange(window.values.shape[2])).sum(0)
        parts.append(_sum_by_block(blocks, window.values.sum(0, dtype=np.float64), votes))
        seconds += window.seconds
    blocks, sums, votes = map(np.concatenate, zip(*parts, strict=True))
    blocks, sums, votes = _sum_by_block(blocks.clip(max=count_slices(seconds, block_seconds) - 1), sums, votes)
    means = normalised(sums / votes.sum(1, keepdims=True))
    eligible = np.where(votes == votes.max(1, keepdims=True), means, -np.inf) if vote else means
    onsets = (blocks * float(block_seconds)).tolist()
    return list(map(Decision, onsets, [*onsets[1:], seconds], eligible.argmax(1).tolist(), means))


def _sum_by_block(blocks: np.ndarray, sums: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, ...]:
    distinct, starts = np.unique(blocks, return_index=True)
    return distinct, np.add.reduceat(sums, starts), np.add.reduceat(votes, starts)

"""Viterbi smoothing: the best way to cut a sequence of class scores into segments."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np


def best_segments(
    scores: np.ndarray, costs: np.ndarray, least: int, carried: int | None = None
) -> list[tuple[int, int, int]]:
    """The (start, stop, class) that maximise their (steps, classes) scores, less the `costs` of their first steps.

    Each segment is at least `least` steps long, unless the whole is shorter.
    A first segment of the class `carried` goes on from earlier steps, so it is free and may have any length.
    """
    steps, n_classes = scores.shape
    if carried is None:
        least = min(least, steps)
    totals = np.concatenate([np.zeros((1, n_classes)), scores.cumsum(0, dtype=np.float64)])
    # value[t, c] + totals[t, c] is the best sum up to t that ends in a whole segment of c, begun at start[t, c].
    value = np.full_like(totals, -np.inf)
    start = np.zeros(totals.shape, dtype=np.int64)
    best = np.zeros(steps + 1)
    if carried is not None:
        value[:least, carried] = 0
        best[:least] = totals[:least, carried]
    else:
        best[1:least] = -np.inf
    # No segment both starts and ends within `least` steps, so that many are solved at once.
    for first in range(least, steps + 1, least):
        ends = slice(first, min(first + least, steps + 1))
        starts = np.arange(first, ends.stop) - least
        entered = (best[starts] - costs[starts])[:, None] - totals[starts]
        running = np.maximum.accumulate(np.concatenate([value[first - 1 : first], entered]))
        value[ends] = running[1:]
        start[ends] = np.maximum.accumulate(np.where(entered > running[:-1], starts[:, None], start[first - 1]))
        best[ends] = (value[ends] + totals[ends]).max(1)
    segments, stop = [], steps
    while stop:
        chosen = int((value[stop] + totals[stop]).argmax())
        segments.append((int(start[stop, chosen]), stop, chosen))
        stop = segments[-1][0]
    return segments[::-1]


def streamed_segments(
    blocks: Iterable[tuple[np.ndarray, ...]], least: int, lookahead: int
) -> Iterator[tuple[int, int, int, np.ndarray]]:
    """`best_segments` in bounded memory, for blocks of (scores, costs, values). Each comes with its values' sum.

    A step's class is settled once `lookahead` further steps are known. Neighbours may have the same class.
    """
    lookahead = max(lookahead, 2 * least)
    held: list[tuple[np.ndarray, ...]] = []
    origin, size, carried = 0, 0, None
    for block in chain(blocks, [None]):
        if block is not None:
            held.append(block)
            size += len(block[0])
            if size < 4 * lookahead:
                continue
        scores, costs, values = map(np.concatenate, zip(*held, strict=True))
        settled = size if block is None else size - lookahead
        for start, stop, chosen in best_segments(scores, costs, least, carried):
            stop = min(stop, max(settled, start + least))
            yield origin + start, origin + stop, chosen, values[start:stop].sum(0, dtype=np.float64)
            if stop >= settled:
                break
        held, origin, size, carried = [(scores[stop:], costs[stop:], values[stop:])], origin + stop, size - stop, chosen

import torch

from asc.features.slices import Extent, Slices


def test_context_stays_within_a_channel_of_a_window():
    slices = Slices(
        torch.arange(9.0)[:, None], [[Extent(0.0, 1.5, 2, 3)], [Extent(0.0, 1.0, 1, 2), Extent(1.0, 0.6, 1, 1)]]
    )
    assert slices.rows(torch.tensor([2, 3, 7, 8]), context=1).tolist() == [[1, 2, 2], [3, 3, 4], [6, 7, 7], [8, 8, 8]]
    assert slices.counts.tolist() == [6, 3]
    ((first, last),) = slices.between(1, 2).windows(slices.values[6:], 0.5)
    assert (first.values.tolist(), last.onset, last.values.tolist()) == ([[[6], [7]]], 1.0, [[[8]]])

from itertools import groupby

import numpy as np
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from asc.features.pauses import filled, sounding_runs, spread
from asc.features.spectral import count_slices
from asc.windows import Sound


@given(st.lists(st.tuples(st.sampled_from("sqf"), st.integers(1, 130)), min_size=1, max_size=14))
def test_the_kept_frames_equal_a_walk_through_the_pauses(stretches):
    """Frames of 10 ms: sound, quiet or a fault."""
    kinds = "".join(kind * length for kind, length in stretches)
    assume("s" in kinds)
    runs = [list(run) for _, run in groupby((n for n, kind in enumerate(kinds) if kind != "f"), kinds.__getitem__)]
    runs = runs[kinds[runs[0][0]] == "q" : len(runs) - (kinds[runs[-1][0]] == "q")]
    third = [*sorted((len(run) for run in runs[1::2]), reverse=True), 0, 0, 0][2]
    allowed = min(third, 100) if third >= 5 else 0
    expected = [n for run in runs for n in (run if kinds[run[0]] == "s" or len(run) < 5 else run[:allowed])]
    marks = np.array(list(kinds))
    found = sounding_runs(marks == "q", marks == "f", 0.01)
    assert [n for start, stop in found for n in range(start, stop)] == expected


@given(st.sets(st.integers(0, 400), min_size=2, max_size=8), st.sampled_from([0.07, 0.5]))
def test_spreading_equals_a_count_tick_by_tick_and_keeps_the_mean(edges, slice_seconds):
    spans = np.array(sorted(edges)[: len(edges) // 2 * 2]).reshape(-1, 2)
    ticks, size = [tick for start, stop in spans for tick in range(start, stop)], round(100 * slice_seconds)
    n_slices, count = count_slices(len(ticks) / 100, slice_seconds), count_slices(4, slice_seconds)
    values = torch.randn(2, n_slices, 3, generator=torch.Generator().manual_seed(len(ticks)))
    owners = np.minimum(np.arange(len(ticks)) // size, n_slices - 1)
    expected = torch.zeros(2, count, 3)
    for tick, owner in zip(ticks, owners, strict=True):
        expected[:, min(tick // size, count - 1)] += values[:, owner] / np.sum(owners == owner)
    sums, amounts = spread(values, Sound(1, 1, (spans / 100).tolist()), slice_seconds, count)
    torch.testing.assert_close(sums, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(filled(sums, amounts).mean(1), values.mean(1), atol=1e-4, rtol=0)

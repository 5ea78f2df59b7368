from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc.data.mixtures import mixing
from asc.data.recording import Recording


def decibels(sound):
    return 10 * np.log10(np.mean(np.square(sound, dtype=float)))


def noise(frames, level=0.1, seed=0):
    return np.random.default_rng(seed).normal(0, level, frames * 512).astype(np.float32)


@pytest.mark.parametrize("gap", [noise(40, 0), noise(40, 0.001), noise(40, 0) + 0.5], ids=["zeros", "faint", "offset"])
def test_pieces_avoid_padding_and_long_pauses(gap):
    samples = np.concatenate([gap, noise(100), gap, noise(70), gap])
    starts = mixing.piece_starts(samples) // 512
    # A piece may reach 14 frames into the pause, which leaves sound in most of its every block.
    assert starts.tolist() == [*range(40, 140 - 61 + 15), *range(180 - 14, 250 - 61 + 1)]


@pytest.mark.parametrize("samples", [noise(200, 0), noise(200, 1e-4), noise(60), noise(0)])
def test_silent_and_short_sources_have_no_pieces(samples):
    assert not len(mixing.piece_starts(samples))


def test_joins_leave_no_dip_and_no_click():
    stem = mixing.join(noise(400), np.arange(5) * 70 * 512)
    around_joins = np.concatenate([stem[join - 128 : join + 128] for join in range(30720, 153600, 30720)])
    assert len(stem) == 153600
    assert abs(decibels(around_joins)) < 0.5
    hum = np.sin(np.arange(400 * 512) * 0.02).astype(np.float32)
    assert np.abs(np.diff(mixing.join(hum, np.arange(5) * 70 * 512))).max() < 0.05


def test_levels_and_ratios_cover_their_ranges():
    speech, other = np.sin(2 * np.pi * np.outer([1000, 3000], np.arange(5120)) / 16000).astype(np.float32)
    clips = [mixing.mix([speech, other], np.random.default_rng(seed)) for seed in range(2000)]
    levels = [decibels(clip) for clip in clips]
    ratios = [20 * np.log10(clip @ speech / (clip @ other)) for clip in clips]
    np.testing.assert_allclose(np.quantile(levels, [0, 0.5, 1]), [-40, -30, -20], atol=1)
    np.testing.assert_allclose(np.quantile(ratios, [0, 0.5, 1]), [0, 7.5, 15], atol=1)
    assert decibels(mixing.mix([speech], np.random.default_rng(0))) == pytest.approx(levels[0], abs=0.01)


@given(st.lists(st.integers(0, 5119), min_size=1, max_size=4), st.floats(1, 30))
def test_peaks_are_limited_and_the_rest_is_untouched(positions, height):
    clip = noise(20)
    clip[positions] = height
    limited = mixing.limit(clip)
    assert np.abs(limited).max() < 0.9801
    np.testing.assert_array_equal(limited[11 * 512 :], clip[11 * 512 :])


@given(st.integers(0, 100))
def test_a_prolific_artist_weighs_at_most_three_others(seed):
    groups = ["a"] * 500 + ["b"] * 4 + ["c"]
    sources = [Recording(str(index), Path(), "music", group) for index, group in enumerate(groups)]
    drawn = mixing.draw(sources, 60, np.random.default_rng(seed))
    assert Counter(groups[index] for index in drawn) == {"a": 30, "b": 20, "c": 10}

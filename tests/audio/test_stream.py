import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc.audio import Stream


def in_blocks(length, block):
    samples = np.arange(length, dtype=np.float32)[None]
    return Stream(10.3, iter(np.split(samples, range(block, length, block), axis=1)))


@given(st.integers(1, 3000), st.integers(1, 700))
def test_windows_tile_the_stream_whatever_its_blocks(length, block):
    windows = list(in_blocks(length, block).windows(30, 60))
    assert [onset for onset, _ in windows] == [onset for onset, _ in in_blocks(length, length).windows(30, 60)]
    assert np.concatenate([samples[0] for _, samples in windows]).tolist() == list(range(length))
    assert all(abs(onset - 30 * number) <= 0.5 / 10.3 for number, (onset, _) in enumerate(windows))


@pytest.mark.parametrize("block", [1, 617, 618, 619])
def test_a_minute_is_whole_and_a_sample_more_is_cut(block):
    assert [len(list(in_blocks(length, block).windows(30, 60))) for length in (618, 619)] == [1, 2]


@given(st.integers(1, 3000), st.integers(1, 700))
def test_overlapping_windows_cover_the_stream_without_drift(length, block):
    windows = list(in_blocks(length, block).overlapping(9.6, 4.8))
    for number, (onset, samples) in enumerate(windows):
        assert samples[0, 0] == round(onset * 10.3) == round(number * 4.8 * 10.3)
        assert (np.diff(samples) == 1).all()
    assert all(samples.shape[1] == 99 for _, samples in windows[:-1])
    assert windows[-1][1][0, -1] == length - 1

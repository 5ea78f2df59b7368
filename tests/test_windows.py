import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import asc.windows
from asc.errors import UserError
from asc.windows import Audio, map_windows

WINDOWS = st.lists(
    st.tuples(st.integers(1, 2), st.sampled_from([3, 9000, 20_000]), st.sampled_from([1000, 20_000])), min_size=1
)


@given(st.lists(st.tuples(WINDOWS, st.booleans()), max_size=8))
def test_any_callable_gives_each_window_its_own_result_and_each_fault_its_own_recording(recordings):
    def samples(number, index, shape):
        return np.full(shape, 100 * number + index)

    def read(number, windows, is_bad):
        for index, (*shape, rate) in enumerate(windows):
            yield Audio(index, samples(number, index, shape), rate)
        if is_bad:
            raise UserError(f"bad {number}")

    usual, asc.windows.BATCH_SAMPLES = asc.windows.BATCH_SAMPLES, 30_000
    try:
        sources = (read(number, *each) for number, each in enumerate(recordings))
        found = []
        for windows in map_windows(
            lambda batches: ([(own.sum(), None) for own in each.samples] for each in batches), sources
        ):
            try:
                found.append([window[:3] for window in windows])
            except UserError as error:
                found.append(str(error))
    finally:
        asc.windows.BATCH_SAMPLES = usual
    for number, (own, (windows, is_bad)) in enumerate(zip(found, recordings, strict=True)):
        expected = [(i, shape[1] / rate, samples(number, i, shape).sum()) for i, (*shape, rate) in enumerate(windows)]
        assert own == (f"bad {number}" if is_bad else expected)

from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from asc.tasks import CLASSIFY
from asc.windows import Window


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.integers(1, 2), st.sampled_from([None, 0.3, 0.96, 4.1]))
def test_decisions_equal_a_count_slice_by_slice(lengths, channels, block_seconds):
    rng, onsets = np.random.default_rng(sum(lengths)), 0.5 * np.cumsum([0, *lengths])
    windows = [Window(onsets[i], 0.5 * n, rng.normal(size=(channels, n, 3))) for i, n in enumerate(lengths)]
    blocks = defaultdict(list)
    for onset, _, values, _ in windows:
        for (_, index), _ in np.ndenumerate(values[..., 0]):
            last = block_seconds and max(1, int(onsets[-1] / block_seconds + 0.5 + 1e-9)) - 1
            blocks[min(int((onset + 0.5 * index + 0.25) / block_seconds), last) if block_seconds else 0] += [
                *values[:, index]
            ]
    decisions = CLASSIFY.decide(windows, 0.5, block_seconds)
    assert [each.onset for each in decisions] == [block * (block_seconds or 0) for block in sorted(blocks)]
    assert decisions[-1].offset == onsets[-1]
    for decision, block in zip(decisions, sorted(blocks), strict=True):
        means, votes = np.mean(blocks[block], 0), np.bincount(np.argmax(blocks[block], 1), minlength=3)
        np.testing.assert_allclose(decision.scores, log_softmax(means))
        assert decision.predicted == max(
            range(3), key=lambda label: (votes[label] if block_seconds else 0, means[label])
        )

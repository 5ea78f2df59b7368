from dataclasses import replace
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc.errors import UserError
from asc.inference.predictor import Predictor
from asc.inference.segment.change_points import relative_penalties
from asc.inference.segment.reference import agreement
from asc.inference.segment.settings import Segment
from asc.inference.segment.timeline import _with_transition_penalties
from asc.inference.segment.viterbi import best_segments, streamed_segments
from asc.models.model import Model


def path_of(runs):
    return [chosen for start, stop, chosen, *_ in runs for _ in range(start, stop)]


@given(st.integers(0, 1000), st.integers(1, 7), st.integers(1, 4), st.sampled_from([None, 0, 2]))
def test_smoothing_finds_the_best_of_all_paths(seed, steps, least, carried):
    random = np.random.default_rng(seed)
    scores, costs = random.normal(size=(steps, 3)), random.random(steps)

    def worth(path):
        start, total = 0, scores[range(steps), path].sum()
        for chosen, run in groupby(path):
            length = len(list(run))
            if start or chosen != carried:
                total -= costs[start] if length >= (min(least, steps) if carried is None else least) else np.inf
            start += length
        return total

    assert worth(path_of(best_segments(scores, costs, least, carried))) == pytest.approx(
        max(map(worth, product(range(3), repeat=steps)))
    )


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 300))
def test_streaming_changes_nothing(seed, least, block):
    random = np.random.default_rng(seed)
    scores, costs, bands = random.normal(size=(1500, 3)), random.random(1500), random.random((1500, 2)) ** 4
    blocks = [slice(start, start + block) for start in range(0, 1500, block)]
    streamed = list(streamed_segments(((scores[each], costs[each], scores[each]) for each in blocks), least, 100))
    assert path_of(streamed) == path_of(best_segments(scores, costs, least))
    np.testing.assert_allclose(sum(run[3] for run in streamed), scores.sum(0))
    prices = np.concatenate(
        [each[2] for each in _with_transition_penalties(((scores[each], bands[each]) for each in blocks), 0.5)]
    )
    np.testing.assert_allclose(prices, relative_penalties(bands[:, 1:], 0.5))


def test_a_change_of_label_is_cheapest_where_the_sound_changes():
    bands = np.random.default_rng(0).exponential(size=(400, 24))
    bands[173:, :12] *= 30
    prices = relative_penalties(bands, 0.05)
    assert np.flatnonzero(prices < 0.5).tolist() == [173]


@pytest.mark.parametrize("rate", [8000, 11025])
def test_boundaries_are_finer_than_slices_and_do_not_drift(model, tone, rate):
    lengths = np.random.default_rng(0).uniform(4, 20, 50)
    clips = [tone(number % 3, seconds, rate) for number, seconds in enumerate(lengths)]
    found = Predictor(Model([model])).segment(np.concatenate(clips), rate)
    assert [each.label for each in found] == [model.classes[number % 3] for number in range(50)]
    np.testing.assert_allclose([each.offset for each in found], np.cumsum(list(map(len, clips))) / rate, atol=0.15)
    assert found[0].onset == 0
    assert all(before.offset == after.onset for before, after in pairwise(found))


def test_silence_is_named_but_not_a_pause_and_no_event_is_lost(model, tone):
    quiet = np.random.default_rng(0).normal(0, 2e-5, 5 * 8000)
    parts = [tone(0, 5), quiet[:4000], tone(0, 4.5), quiet, tone(1, 0.3), quiet * 0]
    found = Predictor(Model([model])).segment(np.concatenate(parts), 8000)
    assert [each.label for each in found] == [model.classes[0], "silence", model.classes[1], "silence"]
    assert found[0].offset == pytest.approx(10)
    assert found[2].onset <= 15 < 15.3 <= found[2].offset == pytest.approx(found[2].onset + 1)


def test_the_threshold_and_the_minimum_duration(model, tone):
    samples = np.concatenate([tone(0, 8), tone(0, 8) + tone(1, 8), tone(2, 3), tone(1, 8)])
    predictor = Predictor(Model([model, replace(model, temperature=1.0)]))
    found = predictor.segment(samples, 8000, threshold=0.8, smoothing=1)
    assert [each.label for each in found][-2:] == [model.classes[2], model.classes[1]]
    assert all((each.label == "unknown") == (each.probability < 0.8) for each in found)
    assert [each.label for each in predictor.segment(samples, 8000, threshold=1)] == ["unknown"]
    assert min(each.offset - each.onset for each in predictor.segment(samples, 8000, min_duration=np.int64(7))) > 6.99
    with pytest.raises(UserError, match="threshold=50"):
        predictor.segment(samples, 8000, threshold=50)


def test_agreement_is_by_duration_and_counts_false_alarms():
    segments = [Segment(0, 6, "a", 1), Segment(6, 9, "b", 1), Segment(9, 20, "silence", 1)]
    accuracy, rows = agreement(segments, [(4, 10, "b"), (0, 4, "a"), (1, 2, "a")])
    assert accuracy == 0.7
    assert rows == [("a", 4 / 6, 1, 4, 6, 0), ("b", 1, 0.5, 6, 3, 0)]
    segments = [Segment(0, 74, "a", 1), Segment(74, 80, "b", 1), Segment(80, 90, "unknown", 1)]
    assert agreement(segments, [(10, 12, "a")]) == (1, [("a", 2 / 74, 1, 2, 74, 72), ("b", 0, None, 0, 6, 6)])

"""From scores to events, and the fitting of the rules for that."""

from itertools import groupby

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.audio import Stream
from asc.evaluation.events.timeline import Track
from asc.tasks import DETECT, events
from asc.tasks.detection import SOMEWHERE
from asc.tasks.events import Rule, find_events
from asc.training.detection.rules import fit_rules
from asc.training.thresholds import Scaling, clip_thresholds
from asc.windows import Overlap, Window

HYSTERESIS = 1.5


def slow_events(scores, threshold, reach, gap):
    at = [[scores[min(max(i + k, 0), len(scores) - 1)] for k in range(-reach, reach + 1)] for i in range(len(scores))]
    smooth, found = [sum(each) / len(each) for each in at], []
    for is_on, run in groupby(range(len(smooth)), lambda i: smooth[i] > threshold - HYSTERESIS):
        numbers = list(run)
        if is_on and found and numbers[0] - found[-1][-1] - 1 <= gap:
            found[-1] += numbers
        elif is_on:
            found.append(numbers)
    peaks = [max(smooth[i] for i in each) for each in found]
    return [(each[0], each[-1] + 1, peak) for each, peak in zip(found, peaks, strict=True) if peak >= threshold]


@given(
    st.integers(0, 999), st.integers(1, 120), st.integers(1, 40), st.lists(st.integers(0, 4), min_size=4, max_size=4)
)
def test_events_are_those_of_a_plain_loop_however_the_scores_come(seed, length, size, settings):
    scores = np.random.default_rng(seed).normal(-2, 4, (length, 2))
    rules = [
        Rule(0.5, 2 * settings[0] + 1, settings[1], HYSTERESIS),
        Rule(-0.5, 2 * settings[2] + 1, settings[3], HYSTERESIS),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(events, "BLOCK_SLICES", 1)
        found = list(find_events((scores[at : at + size] for at in range(0, length, size)), 1, rules, "ab"))
    for number, label in enumerate("ab"):
        expected = slow_events(scores[:, number], rules[number].threshold, *settings[2 * number : 2 * number + 2])
        own = [each for each in found if each.label == label]
        assert [each[:2] for each in own] == [each[:2] for each in expected]
        assert [each.probability for each in own] == pytest.approx([1 / (1 + np.exp(-each[2])) for each in expected])


@given(st.integers(1, 400), st.integers(1, 90))
def test_trimmed_windows_hold_every_slice_once(length, block):
    samples, overlap = np.arange(length, dtype=np.float32)[None], Overlap(6.4, 5.6)
    stream = Stream(10, iter(np.split(samples, range(block, length, block), axis=1)))
    windows = (Window(onset, own.shape[1] / 10, own[..., None]) for onset, own in stream.overlapping(*overlap))
    trimmed = list(overlap.trimmed(windows, 0.1))
    assert np.concatenate([each.values.ravel() for each in trimmed]).tolist() == list(range(length))
    assert [each.onset for each in trimmed] == pytest.approx([each.values[0, 0, 0] / 10 for each in trimmed])
    assert sum(each.seconds for each in trimmed) == pytest.approx(length / 10)


def test_a_label_without_times_is_met_by_a_few_sure_slices():
    targets = torch.full((3, 20, 1), SOMEWHERE)
    scores = torch.full((3, 20, 1), -9.0)
    scores[0, 5], scores[1] = 9, 9
    losses = DETECT.losses(scores, targets)
    assert losses[:2].max() < 0.01
    assert losses[2] == pytest.approx(9, abs=0.05)
    known = torch.rand(3, 20, 2)
    scores = torch.randn(3, 20, 2)
    expected = -(known * scores.sigmoid().log() + (1 - known) * (-scores).sigmoid().log()).sum(2).mean(1)
    assert DETECT.losses(scores, known) == pytest.approx(expected, rel=1e-4)


def test_scaling_recovers_the_true_log_odds():
    random = np.random.default_rng(0)
    odds = random.normal(-2, 3, 50_000)
    true = random.random(len(odds)) < 1 / (1 + np.exp(-odds))
    assert Scaling.of(4 * odds + 6, true, 10_000) == pytest.approx((0.25, -1.5), abs=0.06)


def test_a_class_gets_a_threshold_of_its_own_only_with_enough_examples():
    def thresholds(count):
        random = np.random.default_rng(0)
        true = np.tile(np.arange(count)[:, None] % 2 == 0, 2)
        return clip_thresholds(random.normal(0, 0.7, true.shape) + 3 * true + [-3.5, 0.5], true)

    low, high = thresholds(2000)
    assert (low, high) == pytest.approx((-2, 2), abs=0.6)
    assert np.ptp(thresholds(4)) < 1


def test_flickering_scores_get_smoothed_and_brief_events_do_not():
    random, tracks = np.random.default_rng(0), []
    for _ in range(30):
        scores = np.column_stack([random.normal(-3, 4, 400), random.normal(-6, 1, 400)])
        true = [(at, at + 30, "long") for at in range(20, 400, 100)] + [
            (at, at + 1, "brief") for at in range(5, 400, 4)
        ]
        for onset, offset, label in true:
            scores[onset:offset, int(label == "brief")] += 6 if label == "long" else 12
        tracks.append(Track(scores.astype(np.float32), 1.0, 400, true))
    _, (long, brief) = fit_rules(tracks, ["long", "brief"], [Rule(), Rule()])
    assert long.smoothing >= 3
    assert brief.smoothing == 1

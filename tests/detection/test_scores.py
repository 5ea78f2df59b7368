"""The scores of the field, held to sed_eval, sed_scores_eval and scikit-learn."""

import sys
import types
import warnings

import numpy as np
import pytest
from sklearn import metrics

from asc.evaluation.events.matching import EventCounts, Tolerance
from asc.evaluation.events.ranking import LEVELS_A_UNIT, RECALLS, ranking_scores
from asc.evaluation.events.scores import clip_scores, with_rankings
from asc.evaluation.events.timeline import Track

CLASSES, STEP, SLICES = ["a", "b", "c"], 0.16, 375
SECONDS = STEP * SLICES


@pytest.fixture(scope="module")
def peers():
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))  # setuptools has dropped it
        import pandas
        import sed_eval
        import sed_scores_eval

        to_numpy = pandas.DataFrame.to_numpy  # it has become read-only, which the peer's compiled code refuses
        patch.setattr(pandas.DataFrame, "to_numpy", lambda table: to_numpy(table, copy=True))

        yield sed_eval, sed_scores_eval


def random_events(random):
    times = {name: np.sort(random.uniform(0, SECONDS, 2 * random.integers(1, 9))).reshape(-1, 2) for name in CLASSES}
    return [(onset, offset, name) for name, own in times.items() for onset, offset in own.tolist()]


def near(events, random):
    """Some of them, moved and split, and some others."""
    moved = [(max(0, a + random.normal(0, 0.2)), b + random.normal(0, 0.3), name) for a, b, name in events]
    both = moved + [(onset, onset + 0.3, name) for onset, _, name in [*events[::3], *random_events(random)]]
    return [each for each in both if each[0] < each[1] < SECONDS and random.random() < 0.8]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [Tolerance(), Tolerance(0.1, 0.05)])
def test_f1_is_sed_evals(peers, seed, tolerance):
    random, events = np.random.default_rng(seed), peers[0].sound_event
    counts, collar = EventCounts(CLASSES, tolerance), {"t_collar": tolerance.collar, "percentage_of_length": 0.2}
    theirs = {
        "segment_f1": events.SegmentBasedMetrics(CLASSES, tolerance.segment),
        "event_f1": events.EventBasedMetrics(CLASSES, **collar),
        "onset_f1": events.EventBasedMetrics(CLASSES, evaluate_offset=False, **collar),
    }
    false_alarms = 0
    for _ in range(5):
        found = near(true := random_events(random), random)
        counts.add(true, found, SECONDS)
        false_alarms += sum(not any(n == m and a < d and c < b for c, d, m in true) for a, b, n in found)
        lists = [
            [
                {"filename": "x", "event_onset": a, "event_offset": b, "event_label": n, "onset": a, "offset": b}
                for a, b, n in each
            ]
            for each in (true, found)
        ]
        for scorer in theirs.values():
            scorer.evaluate(*lists)
    scores = counts.scores()
    for key, scorer in theirs.items():
        expected = [scorer.class_wise_f_measure(name)["f_measure"] for name in CLASSES]
        assert [scores["per_class"][name][key] for name in CLASSES] == pytest.approx(expected)
        assert scores[key] == pytest.approx(np.mean(expected))
    assert scores["segment_f1"] > scores["onset_f1"] > scores["event_f1"] > 0
    assert scores["false_alarms_per_hour"] == pytest.approx(false_alarms / (5 * SECONDS / 3600))


def random_track(random):
    true, centres = random_events(random), (np.arange(SLICES) + 0.5) * STEP
    scores = np.column_stack([np.convolve(random.normal(-1.1, 0.9, SLICES), np.ones(3), "same") for _ in CLASSES])
    for onset, offset, name in true:
        scores[(onset < centres) & (centres < offset), CLASSES.index(name)] += random.uniform(2, 9)
    return Track(
        (np.round(scores.clip(min=-9) * LEVELS_A_UNIT) / LEVELS_A_UNIT).astype(np.float32), STEP, SECONDS, true
    )


@pytest.mark.parametrize("seed", range(3))
def test_psds_and_average_precision_are_sed_scores_evals(peers, seed):
    random, theirs = np.random.default_rng(seed), peers[1]
    tracks = {str(number): random_track(random) for number in range(6)}
    counts = EventCounts(CLASSES, Tolerance())
    for track in tracks.values():
        counts.add(track.true, [], SECONDS)
    found = with_rankings(counts, list(tracks.values()))
    table = theirs.base_modules.scores.create_score_dataframe
    scores = {
        name: table(each.scores, (np.arange(SLICES + 1) * STEP).round(6), CLASSES) for name, each in tracks.items()
    }
    given = scores, {name: sorted(each.true) for name, each in tracks.items()}, dict.fromkeys(tracks, SECONDS)
    expected = theirs.intersection_based.psds(*given, dtc_threshold=0.7, gtc_threshold=0.7, alpha_st=1, max_efpr=100)
    assert 0.1 < found["psds"] == pytest.approx(expected[0], abs=1e-6)
    precisions = theirs.segment_based.average_precision(*given, segment_length=1.0)[0]
    for name in CLASSES:
        assert found["per_class"][name]["average_precision"] == pytest.approx(precisions[name], abs=1e-5)


def test_clip_scores_are_scikit_learns():
    random = np.random.default_rng(0)
    true = random.random((200, 3)) < 0.3
    scores = (40 * true + random.normal(0, 30, true.shape)).round()  # with ties, and beyond what a sigmoid tells apart
    found = clip_scores(scores, scores > 20, true, CLASSES)
    assert found["f1"] == pytest.approx(metrics.f1_score(true, scores > 20, average="macro"))
    assert found["micro_f1"] == pytest.approx(metrics.f1_score(true, scores > 20, average="micro"))
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(true, scores), abs=1e-6)
    precision, recall, _ = metrics.precision_recall_curve(true[:, 0], scores[:, 0])
    expected = [precision[:-1][recall[:-1] >= least - 1e-9].max() for least in RECALLS]
    assert found["per_class"]["a"]["precision_recall"] == pytest.approx(expected, abs=1e-4)


def test_a_class_without_true_events_has_false_alarms_but_no_f1():
    counts = EventCounts(CLASSES, Tolerance())
    counts.add([(1, 2, "a")], [(1, 2, "a"), (5, 6, "b")], 1800)
    scores = counts.scores()
    assert (scores["segment_f1"], scores["per_class"]["b"]["segment_f1"], scores["false_alarms_per_hour"]) == (
        1,
        None,
        2,
    )
    assert ranking_scores(np.zeros(3), np.zeros(3, bool))["average_precision"] is None


@pytest.mark.parametrize(("seconds", "expected"), [(2, (1, 0.2)), (0.08, (0.1, 0.05)), (0.004, (0.01, 0.01))])
def test_the_tolerance_follows_the_annotations(seconds, expected):
    assert Tolerance.of([(1, 1 + seconds, "a")]) == expected

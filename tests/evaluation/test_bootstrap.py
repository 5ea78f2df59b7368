import numpy as np
import pytest
from scipy.stats import binomtest

from asc.evaluation.predictions import Predictions
from asc.evaluation.report.bootstrap import Bootstrap
from asc.evaluation.report.systems import System
from asc.evaluation.runs.stored import Result
from benchmarks.intervals import ERRORS, SIZES, judge, simulate


def system(name, correct_by_fold, group_size):
    results = []
    for fold, correct in enumerate(correct_by_fold):
        ids = [f"{fold}-{clip}" for clip in range(len(correct))]
        clips = {clip: {"group": f"{fold}-{index // group_size}"} for index, clip in enumerate(ids)}
        predicted = ["a" if right else "b" for right in correct]
        predictions = Predictions(["a", "b"], ids, ["a"] * len(ids), predicted, np.zeros((len(ids), 2)))
        results.append(Result(fold, 0, predictions, clips, ""))
    return System(name, name, None, results, [])


@pytest.mark.parametrize(("right", "clips"), [(6, 6), (0, 6), (2, 3), (17, 20), (99, 100), (700, 1000)])
def test_single_clips_get_the_clopper_pearson_interval(right, clips):
    exact = binomtest(right, clips).proportion_ci()
    found = Bootstrap([system("x", [np.arange(clips) < right], 1)]).interval("x")
    assert found == pytest.approx(exact, abs=0.03 * (exact.high - exact.low))


@pytest.mark.parametrize(("wins", "losses", "ties"), [(3, 0, 0), (6, 0, 30), (9, 3, 50), (2, 12, 5)])
def test_single_clips_get_mcnemars_exact_test(wins, losses, ties):
    one, other = np.repeat([[1, 0, 1], [0, 1, 1]], [wins, losses, ties], axis=1)
    paired = Bootstrap([system("x", [one], 1), system("y", [other], 1)]).compare("x", "y")
    exact = binomtest(wins, wins + losses).pvalue
    assert paired["p_value"] == pytest.approx(exact, abs=0.06 * exact**0.5)
    assert (paired["interval"][0] > 0 or paired["interval"][1] < 0) == (exact < 0.05)


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("sizes", SIZES)
def test_simulated_intervals_hold_the_truth(sizes, errors):
    coverage = []
    for n_groups, accuracy in [(3, 0.5), (6, 0.95), (15, 0.99), (40, 0.8), (200, 0.5), (200, 0.99)]:
        own, leads = simulate(n_groups, sizes, errors, accuracy, n_sets=200)
        coverage += [judge(own, accuracy)[0], judge(leads, accuracy / 10)[0]]
    assert min(coverage) >= 0.91  # 200 sets measure 95 % to within 3 points
    assert np.mean(coverage) >= 0.95


@pytest.mark.parametrize("errors", ERRORS)
def test_on_large_sets_they_are_hardly_wider_than_they_must_be(errors):
    own, leads = simulate(1000, "even", errors, 0.8, n_sets=300)
    assert max(judge(own, 0.8)[1], judge(leads, 0.08)[1]) < 1.2


def test_folds_weigh_the_same_and_only_pairing_shows_a_small_lead():
    generator = np.random.default_rng(1)
    small, large = (generator.random((groups, 5)) < mean for groups, mean in [(100, 0.4), (300, 0.8)])
    better = [each | (generator.random(each.shape) < 0.06) for each in (small, large)]
    folds = {"x": [small.ravel(), large.ravel()], "y": [each.ravel() for each in better]}
    bootstrap = Bootstrap([system(name, own, 5) for name, own in folds.items()])
    x, y = (np.mean([fold.mean() for fold in own]) for own in folds.values())
    assert np.mean(bootstrap.interval("x")) == pytest.approx(x, abs=0.005)
    paired = bootstrap.compare("y", "x")
    assert paired["difference"] == pytest.approx(y - x)
    assert paired["p_value"] < 0.01
    assert bootstrap.interval("y")[0] < bootstrap.interval("x")[1]


def test_three_groups_prove_nothing_however_many_clips_they_have():
    bootstrap = Bootstrap([system("x", [[1] * 300], 100), system("y", [[0] * 300], 100)])
    assert bootstrap.compare("x", "y")["p_value"] == pytest.approx(0.25, abs=0.03)


def test_folds_of_one_group_each_give_an_interval():
    assert Bootstrap([system("x", [[1, 1]] * 6, 2)]).interval("x") == pytest.approx([0.54, 1], abs=0.02)


def test_copies_within_a_group_add_no_certainty():
    correct = np.arange(40) % 2
    alone = Bootstrap([system("x", [correct], 1)]).interval("x")
    assert Bootstrap([system("x", [correct.repeat(10)], 10)]).interval("x") == pytest.approx(alone)


def test_comparisons_take_shared_folds_and_equals_do_not_differ():
    bootstrap = Bootstrap([system("x", [[1, 0, 1], [0, 0, 0]], 1), system("y", [[1, 0, 1]], 1)])
    paired = bootstrap.compare("x", "y")
    assert (paired["difference"], paired["p_value"], paired["n_folds"]) == (0, 1, 1)
    assert paired["interval"] == pytest.approx([-0.71, 0.71], abs=0.02)  # they may differ on that share of other clips


def test_one_group_gives_no_interval():
    bootstrap = Bootstrap([system("x", [[1, 0]], 2), system("y", [[1, 1]], 2)])
    assert (bootstrap.interval("x"), bootstrap.compare("x", "y")) == (None, None)

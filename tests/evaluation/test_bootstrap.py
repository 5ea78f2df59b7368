import numpy as np
import pytest

from asc.evaluation.bootstrap import Bootstrap
from asc.evaluation.predictions import Predictions
from asc.evaluation.stored import Result
from asc.evaluation.systems import System


def system(name, correct_by_fold, group_size):
    results = []
    for fold, correct in enumerate(correct_by_fold):
        ids = [f"{fold}-{clip}" for clip in range(len(correct))]
        clips = {clip: {"group": f"{fold}-{index // group_size}"} for index, clip in enumerate(ids)}
        predicted = ["a" if right else "b" for right in correct]
        predictions = Predictions(["a", "b"], ids, ["a"] * len(ids), predicted, np.zeros((len(ids), 2)))
        results.append(Result(fold, 0, predictions, clips, ""))
    return System(name, name, None, results, [])


def test_intervals_agree_with_a_loop_over_resampled_groups():
    generator = np.random.default_rng(1)
    folds = np.repeat([0, 1], [20, 40])
    one = generator.random((60, 5)) < generator.random((60, 1))  # a row a group, each with its own difficulty
    other = one | (generator.random((60, 5)) < 0.1)
    bootstrap = Bootstrap(
        [system(name, [each[folds == fold].ravel() for fold in (0, 1)], 5) for name, each in [("x", one), ("y", other)]]
    )

    def accuracy(correct, picks):
        return np.mean([correct[picks][folds[picks] == fold].mean() for fold in (0, 1)])

    draws = generator.integers(60, size=(2000, 60))
    slow = np.array([[accuracy(one, picks), accuracy(other, picks)] for picks in draws])
    assert bootstrap.interval("x") == pytest.approx(np.quantile(slow[:, 0], [0.025, 0.975]), abs=0.01)
    paired = bootstrap.compare("y", "x")
    assert paired["interval"] == pytest.approx(np.quantile(slow[:, 1] - slow[:, 0], [0.025, 0.975]), abs=0.005)
    assert paired["difference"] == pytest.approx(accuracy(other, np.arange(60)) - accuracy(one, np.arange(60)))
    assert paired["p_value"] < 0.01
    assert bootstrap.interval("y")[0] < bootstrap.interval("x")[1]  # only pairing shows the difference


def test_copies_within_a_group_add_no_certainty():
    correct = np.arange(40) % 2
    alone = Bootstrap([system("x", [correct], 1)]).interval("x")
    assert Bootstrap([system("x", [correct.repeat(10)], 10)]).interval("x") == pytest.approx(alone)


def test_comparisons_take_shared_folds_and_equals_do_not_differ():
    bootstrap = Bootstrap([system("x", [[1, 0, 1], [0, 0, 0]], 1), system("y", [[1, 0, 1]], 1)])
    paired = bootstrap.compare("x", "y")
    assert (paired["difference"], paired["interval"], paired["p_value"], paired["n_folds"]) == (0, [0, 0], 1, 1)


def test_one_group_gives_no_interval():
    bootstrap = Bootstrap([system("x", [[1, 0]], 2), system("y", [[1, 1]], 2)])
    assert (bootstrap.interval("x"), bootstrap.compare("x", "y")) == (None, None)

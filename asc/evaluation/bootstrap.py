"""Confidence intervals and paired comparisons, by resampling groups of test clips.

Clips of one group, such as the pieces of one recording, are right or wrong together, so groups are what is drawn.
All systems meet the same draws, which pairs them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asc.evaluation.averages import fold_weights, tally
from asc.evaluation.systems import System

DRAWS = 2000
LEVEL = 0.95
CELLS_AT_ONCE = 1 << 22


class Bootstrap:
    def __init__(self, systems: Sequence[System]) -> None:
        """Of labelled systems. A column is one system on one test set, averaged over the runs that tested it."""
        self.columns: dict[str, dict[str, int]] = {system.name: {} for system in systems}
        tallies, count = [], 0
        for system in systems:
            own = self.columns[system.name]
            for result, weight in zip(system.results, fold_weights(system.results), strict=True):
                if result.test not in own:
                    own[result.test], count = count, count + 1
                tallies.append((own[result.test], weight, *tally(result, "group")))
        groups = {name: row for row, name in enumerate(sorted({name for each in tallies for name in each[2]}))}
        right, self.totals, self.weights = (
            np.zeros((len(groups), count)),
            np.zeros((len(groups), count)),
            np.zeros(count),
        )
        for column, weight, names, correct, total in tallies:
            rows = [groups[name] for name in names]
            right[rows, column] += weight * correct
            self.totals[rows, column] += weight * total
            self.weights[column] += weight
        self.observed = right.sum(0) / self.totals.sum(0)
        self.drawn = _resample(right, self.totals)

    def interval(self, name: str) -> list[float] | None:
        """Of a system's accuracy. One group alone gives none."""
        columns = list(self.columns[name].values())
        if not self._has_several_groups(columns):
            return None
        return _percentiles(_mean(self.drawn[:, columns], self.weights[columns]))

    def compare(self, one: str, other: str) -> dict[str, Any] | None:
        """The first's accuracy minus the second's, on the test sets that both have."""
        shared = [test for test in self.columns[one] if test in self.columns[other]]
        first, second = ([self.columns[name][test] for test in shared] for name in (one, other))
        if not self._has_several_groups(first):
            return None
        # Rounding keeps equal accuracies equal, whatever the order of their sums.
        differences = _mean(self.drawn[:, first] - self.drawn[:, second], np.ones(len(shared))).round(12)
        against = min((differences <= 0).sum(), (differences >= 0).sum())
        return {
            "a": one,
            "b": other,
            "difference": float(np.mean(self.observed[first] - self.observed[second])),
            "interval": _percentiles(differences),
            "p_value": min(1.0, float(2 * (against + 1) / (len(differences) + 1))),
            "n_folds": len(shared),
        }

    def _has_several_groups(self, columns: list[int]) -> bool:
        return bool(((self.totals[:, columns] > 0).sum(0) > 1).any())


def _resample(right: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """(groups, columns) counts -> (DRAWS, columns) accuracies, NaN where a draw misses a column's groups."""
    generator, n_groups = np.random.default_rng(0), len(right)
    accuracies = []
    for start in range(0, DRAWS, step := max(1, CELLS_AT_ONCE // n_groups)):
        draws = min(step, DRAWS - start)
        picks = generator.integers(n_groups, size=(draws, n_groups)) + n_groups * np.arange(draws)[:, None]
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float64)
        with np.errstate(invalid="ignore"):
            accuracies.append(times @ right / (times @ totals))
    return np.concatenate(accuracies)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each draw's weighted mean over the columns that it has."""
    present = ~np.isnan(values) @ weights
    return (np.nan_to_num(values) @ weights)[present > 0] / present[present > 0]


def _percentiles(values: np.ndarray) -> list[float]:
    return np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()

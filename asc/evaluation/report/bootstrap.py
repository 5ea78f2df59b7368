"""Systems' confidence intervals and paired comparisons.

Clips of one group, such as the pieces of one recording, are right or wrong together, so groups are what is drawn.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asc.evaluation.report.averages import count_correct, fold_weights
from asc.evaluation.report.intervals import Score, mean_score, resample
from asc.evaluation.report.systems import System


class Bootstrap:
    def __init__(self, systems: Sequence[System]) -> None:
        """Of labelled systems. A row is one system on one test set, averaged over the runs that tested it."""
        self.rows: dict[str, dict[str, int]] = {system.name: {} for system in systems}
        counts, count = [], 0
        for system in systems:
            own = self.rows[system.name]
            for result, weight in zip(system.results, fold_weights(system.results), strict=True):
                if result.test not in own:
                    own[result.test], count = count, count + 1
                counts.append((own[result.test], weight, *count_correct(result, "group")))
        groups = {name: column for column, name in enumerate(sorted({name for each in counts for name in each[2]}))}
        right, totals = np.zeros((2, count, len(groups)))
        self.weights = [0.0] * count
        for row, weight, names, correct, total in counts:
            columns = [groups[name] for name in names]
            right[row, columns] += weight * correct
            totals[row, columns] += weight * total
            self.weights[row] += weight
        self.scores = resample(right, totals)

    def interval(self, name: str) -> list[float] | None:
        """Of a system's accuracy. One group alone gives none."""
        rows = self.rows[name].values()
        accuracy = mean_score([self.scores[row] for row in rows], [self.weights[row] for row in rows])
        return accuracy.interval() if _has_several_groups(accuracy) else None

    def compare(self, one: str, other: str) -> dict[str, Any] | None:
        """The first's accuracy minus the second's, on the test sets that both have."""
        first, second = self.rows[one], self.rows[other]
        by_test = [self.scores[first[test]].minus(self.scores[second[test]]) for test in first if test in second]
        if not by_test or not _has_several_groups(difference := mean_score(by_test)):
            return None
        return {
            "a": one,
            "b": other,
            "difference": round(difference.value, 12),  # equal accuracies stay equal, whatever the order of the sums
            "interval": difference.interval(),
            "p_value": difference.p_value(),
            "n_folds": len(by_test),
        }


def _has_several_groups(score: Score) -> bool:
    return bool(np.count_nonzero(score.weights) > 1)

"""Intervals for a mean over groups of clips, by a Bayesian bootstrap with one group more than was seen.

Each draw weighs every group by an exponential random number. Such draws alone never leave the range of the scores
that were seen, so six right answers would give 100 to 100 %. The lower end therefore adds a group with the worst
possible score, and the upper end one with the best. For single clips that is the Clopper-Pearson interval, and for
their paired differences McNemar's exact test.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

DRAWS = 4000
LEVEL = 0.95
CELLS_AT_ONCE = 1 << 22
# How slowly the added group shrinks. With less, the intervals miss the rare recordings that fail whole.
CAUTION = 8
_ADDED = -np.log((np.arange(DRAWS) + 0.5) / DRAWS)  # the added group's exponential weights, at even quantiles


@dataclass(frozen=True)
class Score:
    """An accuracy, or a difference of two, by group and in each draw."""

    parts: np.ndarray  # (groups,) they add up to the score
    weights: np.ndarray  # (groups,) they add up to 1
    drawn_parts: np.ndarray  # (DRAWS,) the sums of both, under each draw's random weights
    drawn_weights: np.ndarray
    worst: float = 0.0  # that a group could score

    @property
    def value(self) -> float:
        return float(self.parts.sum())

    def minus(self, other: "Score") -> "Score":
        """Both must be on the same clips."""
        parts, drawn = self.parts - other.parts, self.drawn_parts - other.drawn_parts
        return Score(parts, self.weights, drawn, self.drawn_weights, worst=-1.0)

    def interval(self) -> list[float]:
        low, high = self._draws()
        return [float(np.quantile(low, (1 - LEVEL) / 2)), float(np.quantile(high, (1 + LEVEL) / 2))]

    def p_value(self) -> float:
        """Two-sided, for a score of 0."""
        low, high = self._draws()
        against = min((low <= 0).sum(), (high >= 0).sum())
        return min(1.0, float(2 * (against + 1) / (DRAWS + 1)))

    def _draws(self) -> tuple[np.ndarray, np.ndarray]:
        """With the worst group added, and with the best."""
        added = self._added_weight() * _ADDED
        total = self.drawn_weights + added
        return (self.drawn_parts + self.worst * added) / total, (self.drawn_parts + added) / total

    def _added_weight(self) -> float:
        """That of a typical clip's group, and less once many groups show that their clips do not fail together."""
        tested = self.weights > 0
        caution = CAUTION * (self.weights**2).sum()
        variance = (self.parts[tested] ** 2 / self.weights[tested]).sum() - self.value**2
        if_together = np.abs(self.parts).sum() - self.value**2  # the variance if each group were all right or all wrong
        typical = np.sqrt((self.weights**3).sum())  # a root mean square over clips, as large groups sway a score most
        return float(typical * (variance + caution) / (if_together + caution))


def resample(right: np.ndarray, totals: np.ndarray) -> list[Score]:
    """From (scores, groups) numbers of right decisions and of clips. All meet the same draws, which pairs them."""
    shares = np.stack([right, totals]) / totals.sum(1, keepdims=True)
    generator, n_groups = np.random.default_rng(0), right.shape[1]
    step = max(1, CELLS_AT_ONCE // n_groups)
    blocks = (generator.standard_exponential((min(step, DRAWS - start), n_groups)) for start in range(0, DRAWS, step))
    drawn = np.concatenate([shares @ block.T for block in blocks], axis=2)
    return [Score(*arrays) for arrays in zip(*shares, *drawn, strict=True)]


def mean_score(scores: Sequence[Score], weights: Sequence[float] | None = None) -> Score:
    by_field = zip(*((each.parts, each.weights, each.drawn_parts, each.drawn_weights) for each in scores), strict=True)
    parts, group_weights, drawn_parts, drawn_weights = (np.average(arrays, 0, weights) for arrays in by_field)
    return Score(parts, group_weights, drawn_parts, drawn_weights, scores[0].worst)

"""Fits a tagger's or a detector's probabilities and thresholds to scores on held-out recordings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize
from scipy.special import expit

from asc.models.model import Model
from asc.tasks.events import Rule

THRESHOLDS = np.arange(-4, 4.01, 0.25)  # log-odds
BLUR = 2  # of those steps: a threshold must be good together with its neighbours
SHARED_EXAMPLES = 30  # a class with this many clips or events counts as much for its own threshold as all classes do
PRIOR = 0.3  # the cost in F1 of a threshold that is 1 from the usual one, times the number of examples
CLEARLY = 0.015  # of F1
MOST_VALUES = 500_000


class Scaling(NamedTuple):
    """Platt's: it makes scores log-odds."""

    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, scores: np.ndarray, true: np.ndarray, n_examples: int) -> "Scaling":
        """The targets are softened by the number of clips or events, so that a few do not make the model certain."""
        step = -(-scores.size // MOST_VALUES) | 1
        scores, true = scores.ravel()[::step].astype(np.float64), true.ravel()[::step]
        if true.all() or not true.any():
            return cls()
        doubt = 1 / (n_examples + 2)
        aimed = np.where(true, 1 - doubt, doubt * min(1, true.sum() / (~true).sum()))

        def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
            odds = point[0] * scores + point[1]
            errors = (expit(odds) - aimed) / true.sum()
            return (np.logaddexp(0, odds) - aimed * odds).sum() / true.sum(), np.array([errors @ scores, errors.sum()])

        return cls(*minimize(cost, [1.0, 0.0], jac=True, bounds=[(0.02, 8), (-8, 8)]).x.tolist())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.shift


def with_rules(model: Model, scaling: Scaling, rules: Sequence[Rule]) -> Model:
    shift = scaling.shift / float(np.mean(model.weights))  # a fusion multiplies it by them
    return Model(
        [replace(each, temperature=1 / scaling.slope, shift=shift, rules=rules) for each in model.members], model.task
    )


def best_choices(f1: np.ndarray, counts: np.ndarray, usual: float) -> tuple[np.ndarray, np.ndarray]:
    """Each class's best setting and threshold, from the (classes, settings, THRESHOLDS) F1 and its count of examples.

    A class with few examples mostly follows the others, and where all have few they stay near the `usual` threshold.
    The first setting is the usual one, and another must beat it clearly.
    """
    f1 = gaussian_filter1d(f1, BLUR, axis=2, mode="nearest")
    shared = f1[counts > 0].mean(0) if counts.any() else 0
    own = (counts / (counts + SHARED_EXAMPLES))[:, None, None]
    merits = own * f1 + (1 - own) * shared - PRIOR / (counts.sum() + 1) * (THRESHOLDS - usual) ** 2
    merits[:, 0] += CLEARLY
    settings, thresholds = np.divmod(merits.reshape(len(f1), -1).argmax(1), len(THRESHOLDS))
    return settings, THRESHOLDS[thresholds]


def clip_thresholds(scores: np.ndarray, true: np.ndarray) -> list[float]:
    """From (clips, classes) log-odds and labels."""
    f1 = [2 * (true & (found := scores >= each)).sum(0) / (true.sum(0) + found.sum(0)).clip(1) for each in THRESHOLDS]
    return best_choices(np.array(f1).T[:, None], true.sum(0), usual=0.0)[1].tolist()

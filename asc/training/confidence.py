"""The temperature and the weights under which held-out scores give the best probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from asc.scores import fuse_scores

TEMPERATURES = np.geomspace(1 / 4, 32, 141)
PRIOR = 0.5  # the cost in Brier score of a weight that is e times its default. One clear mistake costs 2


def best_temperature(scores: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the log-probabilities with the lowest Brier score. A few wild clips would decide the log loss."""
    aimed = _aimed(scores, labels)
    return float(TEMPERATURES[np.argmin([_brier(scores / each, aimed) for each in TEMPERATURES])])


def best_weights(scores: Sequence[np.ndarray], labels: np.ndarray, defaults: Sequence[float]) -> list[float]:
    """Those with the lowest Brier score, and with the sum of the defaults. A few clips move them only a little."""
    fused = fuse_scores(scores, defaults)
    aimed, start = _aimed(fused, labels), np.divide(defaults, best_temperature(fused, labels))

    def cost(changes: np.ndarray) -> float:
        return _brier(fuse_scores(scores, start * np.exp(changes)), aimed) + PRIOR * len(changes) * changes.var()

    weights = start * np.exp(minimize(cost, np.zeros(len(scores)), bounds=[(-5, 5)] * len(scores)).x)
    return (weights * (sum(defaults) / weights.sum())).tolist()


def _aimed(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """As in Platt's scaling, a share of 1 / (clips + 2) goes to each clip's runner-up.

    A few clips without a mistake then do not make the model certain.
    """
    rows, doubt = np.arange(len(labels)), 1 / (len(labels) + 2)
    aimed = np.zeros_like(scores)
    aimed[rows, labels] = 1 - doubt
    aimed[rows, np.where(aimed > 0, -np.inf, scores).argmax(1)] = doubt
    return aimed


def _brier(scores: np.ndarray, aimed: np.ndarray) -> float:
    return float(np.square(softmax(scores, axis=1) - aimed).sum())

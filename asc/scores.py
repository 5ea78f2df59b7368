"""The arithmetic on scores that models and reports share. It needs no torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def fuse_scores(scores: Sequence[Any], weights: Sequence[float]) -> Any:
    """The mean of the members' log-probabilities, each times its weight, as arrays or tensors. Not normalised."""
    return sum(weight * each for weight, each in zip(weights, scores, strict=True)) / len(scores)


def log_softmax(scores: np.ndarray) -> np.ndarray:
    return scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)

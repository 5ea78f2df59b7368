import numpy as np
import pytest
from scipy.special import log_softmax

from asc.evaluation.predictions import Predictions
from asc.training.calibration import best_temperature


def predictions(scores, labels):
    names = list("abcd")
    return Predictions(names, [""] * len(labels), [names[each] for each in labels], [], log_softmax(scores, axis=1))


@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_a_planted_temperature_is_found(temperature):
    rng = np.random.default_rng(0)
    scores = 2 * rng.standard_normal((4000, 4))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(1)
    assert best_temperature(predictions(scores * temperature, labels)) == pytest.approx(temperature, rel=0.07)


def test_a_few_clips_without_a_mistake_do_not_make_it_certain():
    scores = 10 * np.eye(4)
    confidence = np.exp(log_softmax(scores[0] / best_temperature(predictions(scores, range(4))))[0])
    assert confidence == pytest.approx(5 / 6, abs=0.01)

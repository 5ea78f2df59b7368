import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power
from scipy.spatial.distance import cdist

from asc.nn.centroids import RIDGE, ClassDistances


def clips(seed, count=45):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    return (rng.normal(size=(count, 8)) * np.arange(1, 9) / 8 + 4 * np.eye(8)[labels]).astype(np.float32), labels


@pytest.mark.parametrize("count", [6, 45])
def test_distances_equal_those_from_the_whole_covariance(count):
    (features, labels), (new, _) = clips(0, count), clips(1)
    deviation = features.std(0)
    scaled, tried = ((each - features.mean(0)) / (deviation + 0.1 * deviation.mean()) for each in (features, new))
    within = np.concatenate([scaled[labels == c] - scaled[labels == c].mean(0) for c in range(3)])
    covariance = within.T @ within
    whitening = fractional_matrix_power(covariance + RIDGE * covariance.trace() / 8 * np.eye(8), -0.5).real
    units = scaled @ whitening / np.linalg.norm(scaled @ whitening, axis=1, keepdims=True)
    expected = cdist(tried @ whitening, [units[labels == c].mean(0) for c in range(3)], "cosine")
    fitted = ClassDistances.fitted(torch.from_numpy(features), torch.from_numpy(labels), 3, torch.zeros(0, 8))
    np.testing.assert_allclose(fitted(torch.from_numpy(new)), expected, atol=1e-4)


def test_an_outlier_repels_its_like_unless_it_resembles_a_class():
    features, labels = map(torch.from_numpy, clips(0))
    strange = 4 * torch.eye(8)[:1] + 5 * torch.eye(8)[3:4]
    fitted = ClassDistances.fitted(features, labels, 3, torch.cat([strange, features[:1]]))
    assert fitted(strange + 0.01).tolist() == [[2, 2, 2]]
    assert fitted(features).argmin(1).equal(labels) and fitted(features).amin(1).max() < 1

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from asc.nn.svm import gaussian_kernel
from asc.nn.svm_solvers import JITTER, fit_exact, fit_nystroem, fit_sharpness


def blobs(count, n_classes, seed=0):
    torch.manual_seed(seed)
    labels = torch.arange(count) % n_classes
    return torch.randn(count, 6) + torch.randn(n_classes, 6)[labels], labels


@given(st.integers(1, 300), st.integers(1, 40), st.floats(0.001, 10))
def test_kernel_equals_scikit_learns(n_rows, n_support, gamma):
    rows, _ = blobs(n_rows + n_support, 1)
    expected = rbf_kernel(rows.double(), rows[:n_support].double(), gamma=gamma)
    np.testing.assert_allclose(gaussian_kernel(rows, rows[:n_support], gamma), expected, atol=2e-4)


@given(st.integers(2, 6), st.integers(0, 1000), st.sampled_from([0.1, 10.0]))
def test_exact_machine_decides_as_svc(n_classes, seed, cost):
    rows, labels = blobs(400, n_classes, seed)
    reference = SVC(C=cost, gamma=0.1, break_ties=True).fit(rows[:150], labels[:150])
    scores = fit_exact(rows[:150], labels[:150], cost, 0.1)(rows[150:])
    assert scores.argmax(1).tolist() == reference.predict(rows[150:]).tolist()
    if n_classes > 2:
        np.testing.assert_allclose(scores, reference.decision_function(rows[150:]), atol=1e-3)


@pytest.mark.parametrize(("n_classes", "cost"), [(2, 1.0), (4, 0.1), (4, 10.0)])
def test_nystroem_equals_liblinear_on_explicit_features(n_classes, cost):
    rows, labels = blobs(600, n_classes)
    kernel = rbf_kernel(rows.double(), rows[:40].double(), gamma=0.1)
    values, vectors = np.linalg.eigh(kernel[:40] + JITTER * np.eye(40))
    features = kernel @ vectors / np.sqrt(values)
    # A large intercept_scaling frees liblinear's bias from the penalty.
    peer = LinearSVC(C=cost, dual=False, tol=1e-12, intercept_scaling=100, max_iter=10_000)
    expected = [peer.fit(features, labels == label).decision_function(features) for label in range(n_classes)]
    np.testing.assert_allclose(fit_nystroem(rows, labels, cost, 0.1, 40, 1e-8)(rows).T, expected, rtol=0.01, atol=0.01)
    quick = fit_nystroem(rows, labels, cost, 0.1, 40)(rows)
    assert np.mean(quick.argmax(1).numpy() == np.argmax(expected, 0)) > 0.98


@pytest.mark.parametrize("cost", [1e-4, 10.0, 1e4])
def test_identical_rows_and_fewer_rows_than_landmarks(cost):
    labels = torch.arange(30) % 2
    assert fit_nystroem(torch.zeros(30, 4), labels, cost, 0.1, 512)(torch.randn(5, 4)).isfinite().all()
    two_points = labels[:, None].float().expand(-1, 4)
    assert fit_nystroem(two_points, labels, cost, 0.1, 512)(two_points).argmax(1).equal(labels)


def test_sharpness_minimises_the_log_loss():
    torch.manual_seed(0)
    scores = torch.randn(20_000, 4)
    labels = torch.multinomial((2.5 * scores).softmax(1), 1)[:, 0]
    best = minimize_scalar(lambda s: torch.nn.functional.cross_entropy(s * scores.double(), labels).item(), (1, 4)).x
    assert fit_sharpness(scores, labels) == pytest.approx(best, rel=0.01)


def test_sharpness_without_errors_follows_laplaces_rule():
    labels = torch.arange(20) % 2
    sharpness = fit_sharpness(torch.eye(2)[labels], labels)
    assert torch.tensor(sharpness).sigmoid().item() == pytest.approx(11 / 12, abs=1e-3)

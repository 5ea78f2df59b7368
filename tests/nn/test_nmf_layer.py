import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, nnls
from scipy.special import kl_div
from torch.func import functional_call

from asc.nn.nmf_layer import NMFLayer, project_atoms


def problem(n_bands, n_atoms, seed=0, rows=6, **settings):
    torch.manual_seed(seed)
    return NMFLayer(n_bands, n_atoms, **settings).double(), 3 * torch.rand(rows, n_bands, dtype=torch.float64)


def objective(layer, slices, activations):
    misfit = (slices - activations @ layer.dictionary).square().sum(1) / 2
    return (misfit + layer.l1 * activations.sum(1) + layer.l2 / 2 * activations.square().sum(1)).detach()


def scipy_nnls(layer, slices):
    """With R'R = WW' + l2 I and R'b = Wv - l1, the problem is plain NNLS on R and b."""
    dictionary = layer.dictionary.detach().numpy()
    root = np.linalg.cholesky(dictionary @ dictionary.T + max(layer.l2, 1e-10) * np.eye(len(dictionary)))
    targets = np.linalg.solve(root, (slices.numpy() @ dictionary.T - layer.l1).T).T
    return torch.tensor(np.array([nnls(root.T, target, maxiter=10_000)[0] for target in targets]))


@pytest.mark.parametrize(("n_bands", "n_atoms", "l2"), [(20, 12, 0.0), (12, 30, 0.0), (12, 30, 0.3)])
def test_unrolled_converges_to_nnls(n_bands, n_atoms, l2):
    layer, slices = problem(n_bands, n_atoms, l2=l2)
    expected, errors = scipy_nnls(layer, slices), []
    for layer.steps in (3, 20, 2000):
        errors.append((layer(slices) - expected).norm() / expected.norm())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 1e-6


@pytest.mark.parametrize("l2", [0.0, 0.3])
def test_unrolled_kl_converges_to_a_bounded_minimiser(l2):
    layer, slices = problem(12, 6, divergence="kl", l2=l2, steps=5000, rows=3)
    dictionary = layer.dictionary.detach().numpy()
    for row, found in zip(slices.numpy(), layer(slices).detach().numpy(), strict=True):
        expected = minimize(
            lambda h, row=row: kl_div(row, h @ dictionary).sum() + 0.2 * h.sum() + l2 / 2 * h @ h,
            np.ones(6), bounds=[(1e-12, None)] * 6, tol=1e-14,
        ).x  # fmt: skip
        assert found == pytest.approx(expected, abs=2e-3)


@given(
    n_bands=st.integers(1, 25),
    n_atoms=st.integers(1, 60),
    l1=st.sampled_from([0, 0.2, 3]),
    l2=st.sampled_from([0, 0.1]),
    duplicates=st.booleans(),
    warm=st.booleans(),
    single=st.booleans(),
)
def test_exact_is_optimal(n_bands, n_atoms, l1, l2, duplicates, warm, single):
    layer, slices = problem(n_bands, n_atoms, seed=n_atoms, solver="exact", l1=l1, l2=l2)
    if duplicates:
        layer.dictionary.data[n_atoms // 2 :] = layer.dictionary.data[: n_atoms - n_atoms // 2].clone()
    dtype, tolerance = (torch.float32, 1e-4) if single else (torch.float64, 1e-8)
    guess = torch.rand(len(slices), n_atoms, dtype=dtype) if warm else None
    found = layer.to(dtype)(slices.to(dtype), guess).detach().double()
    layer.double()
    slopes = (found @ layer.dictionary - slices) @ layer.dictionary.T + l1 + l2 * found
    assert found.min() >= 0
    assert slopes.min() > -tolerance
    assert (slopes * (found > 0)).abs().max() < tolerance
    assert (objective(layer, slices, found) <= objective(layer, slices, scipy_nnls(layer, slices)) + tolerance).all()


def test_exact_equals_nnls_where_the_solution_is_unique():
    layer, slices = problem(40, 100, rows=40, solver="exact")
    torch.testing.assert_close(layer(slices), scipy_nnls(layer, slices), atol=1e-6, rtol=0)


@pytest.mark.parametrize("n_atoms", [4, 9])
@pytest.mark.parametrize("l2", [0.0, 0.1])
@pytest.mark.parametrize("settings", [{}, {"divergence": "kl"}, {"solver": "exact"}])
def test_gradients_match_finite_differences(n_atoms, l2, settings):
    layer, slices = problem(6, n_atoms, rows=3, l2=l2, **settings)
    assert torch.autograd.gradcheck(
        lambda rows, dictionary: functional_call(layer, {"dictionary": dictionary}, rows),
        (slices.requires_grad_(), layer.dictionary),
    )


def test_the_exact_gradient_is_the_unrolled_ones_limit():
    gradients = []
    for settings in ({"solver": "exact"}, {"steps": 3000}):
        layer, slices = problem(12, 20, **settings)
        (layer(slices) * torch.randn(6, 20)).sum().backward()
        gradients.append(layer.dictionary.grad)
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("settings", [{"steps": 2}, {"divergence": "kl"}, {"solver": "exact"}])
def test_silence_has_no_activations(settings):
    layer, slices = problem(12, 30, **settings)
    activations = layer(torch.zeros_like(slices))
    activations.sum().backward()
    assert not activations.any()
    assert layer.dictionary.grad.isfinite().all()


def test_projection_keeps_an_atom_that_a_step_would_erase():
    stepped, before = torch.tensor([[3.0, -1, 4], [-1, -2, 0]]), torch.eye(3)[:2]
    torch.testing.assert_close(project_atoms(stepped, before), torch.tensor([[0.6, 0, 0.8], [0, 1, 0]]))


@pytest.mark.parametrize("divergence", ["euclidean", "kl"])
def test_the_kept_solver_follows_the_dictionary_and_the_penalties(divergence):
    layer, rows = NMFLayer(7, 5, divergence), torch.rand(4, 7)
    for change in (lambda: None, lambda: layer.dictionary.data[0].fill_(0.3), lambda: setattr(layer, "l1", 0.01)):
        change()
        with torch.no_grad():
            found = layer(rows)
        assert found.equal(layer(rows))

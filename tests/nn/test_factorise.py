from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import kl_div

from asc.nn.factorise import factorise


def objectives(slices, n_components, divergence, l1, l2, rounds):
    values = []
    for dictionary, activations in islice(factorise(slices, n_components, divergence, l1, l2), rounds):
        assert min(dictionary.min(), activations.min()) >= 0
        assert dictionary.norm(dim=1).numpy() == pytest.approx(1)
        v, h, rebuilt = slices.numpy(), activations.numpy(), (activations @ dictionary).numpy()
        misfit = ((v - rebuilt) ** 2).sum() / 2 if divergence == "euclidean" else kl_div(v, rebuilt).sum()
        values.append(misfit + l1 * h.sum() + l2 / 2 * (h**2).sum())
    return np.array(values)


@pytest.mark.parametrize("divergence", ["euclidean", "kl"])
@given(st.integers(1, 40), st.integers(1, 20), st.sampled_from([0, 0.2, 2]), st.sampled_from([0, 0.5]))
def test_the_objective_never_rises(divergence, rows, n_components, l1, l2):
    torch.manual_seed(rows)
    slices = 3 * torch.rand(rows, 8, dtype=torch.float64) ** 2
    slices[::5] = 0
    assert (np.diff(objectives(slices, n_components, divergence, l1, l2, 14)) < 1e-8).all()


@pytest.mark.parametrize("divergence", ["euclidean", "kl"])
def test_a_planted_factorisation_is_found(divergence):
    torch.manual_seed(0)
    slices = (torch.rand(1500, 4) ** 4 @ torch.rand(4, 20) ** 4).double()
    values = objectives(slices, 5, divergence, 0, 0, 150)
    assert values[-1] < 0.01 * values[0]

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from asc.nn.ridge import fit_ridge


@given(count=st.sampled_from([2, 9, 40, 41, 5000]), ridge=st.floats(0.5, 100), seed=st.integers(0, 99))
def test_it_agrees_with_scikit_learn_with_few_rows_and_with_many(count, ridge, seed):
    rng = np.random.default_rng(seed)
    rows, targets, weights = rng.normal(1, 1, (count, 40)), rng.random((count, 3)), rng.uniform(0.1, 2, count)
    weights[2::7] = 0
    weight, bias = fit_ridge(*(torch.tensor(each).float() for each in (rows, targets, weights)), ridge)
    expected = Ridge(ridge).fit(rows, targets, weights)
    assert np.allclose(weight, expected.coef_, atol=1e-4)
    assert np.allclose(bias, expected.intercept_, atol=1e-3)

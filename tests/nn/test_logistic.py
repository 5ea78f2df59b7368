import pytest
import torch
from sklearn.linear_model import LogisticRegression

from asc.nn.logistic import fit_logistic
from asc.nn.normaliser import RunningNormaliser


def test_it_reaches_scikit_learns_optimum():
    torch.manual_seed(0)
    labels = torch.randint(3, (2500,))
    rows = (5 + torch.randn(2500, 6) * torch.arange(1, 7) + labels[:, None]).double()
    weights, normaliser, layer = (
        torch.rand(2500).double(),
        RunningNormaliser(6).double(),
        torch.nn.Linear(6, 3).double(),
    )
    normaliser.reset(rows)
    fit_logistic(layer, normaliser, rows, labels, weights, nu=0.01, iterations=500)
    expected = LogisticRegression(C=0.01, tol=1e-10).fit(normaliser(rows), labels, weights.numpy())
    found = layer(normaliser(rows)).softmax(1).detach().numpy()
    assert found == pytest.approx(expected.predict_proba(normaliser(rows)), abs=1e-3)

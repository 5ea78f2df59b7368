from types import SimpleNamespace

import pytest
import torch

from asc.nn.linear import _onednn_works, linear
from asc.nn.mlp import Dropout


@pytest.mark.parametrize(
    "view", [lambda x: x[:200, :200].contiguous(), lambda x: x[:200, :200].T, lambda x: x[::2, ::2]]
)
def test_values_and_gradients_match_float64(view):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((400, 400), (400, 400), (200,))]
    results = []
    for function, (rows, weight, bias) in (
        (linear, inputs),
        (torch.nn.functional.linear, [x.double() for x in inputs]),
    ):
        output = function(view(rows), view(weight), bias)
        results.append([output.float(), *torch.autograd.grad(output.sin().sum(), inputs)])
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize(
    "namespace",
    [
        SimpleNamespace(),
        SimpleNamespace(_linear_pointwise=lambda rows, weight: rows @ weight.T),
        SimpleNamespace(_linear_pointwise=lambda rows, weight, *_: rows @ weight.T),
        SimpleNamespace(_linear_pointwise=torch.ops.aten.mm),
    ],
    ids=["gone", "fewer arguments", "drops the bias", "another schema"],
)
def test_the_public_path_is_taken_when_the_private_call_has_changed(monkeypatch, request, namespace):
    monkeypatch.setattr("asc.nn.linear.HAS_ONEDNN", True)
    monkeypatch.setattr(torch.ops, "mkldnn", namespace)
    _onednn_works.cache_clear()
    request.addfinalizer(_onednn_works.cache_clear)
    torch.manual_seed(0)
    inputs = torch.randn(200, 200), torch.randn(200, 200), torch.randn(200)
    assert torch.equal(linear(*inputs), torch.nn.functional.linear(*inputs))


def test_dropout_drops_its_share_independently():
    torch.manual_seed(0)
    dropped = Dropout(0.2)(torch.ones(50_001, 4))
    assert dropped.unique().tolist() == [0, 1.25]
    assert (dropped == 0).float().mean(0).numpy() == pytest.approx(0.2, abs=0.006)
    assert (dropped.T.corrcoef() - torch.eye(4)).abs().max() < 0.02
    assert Dropout(0.2).eval()(torch.ones(99)).eq(1).all()

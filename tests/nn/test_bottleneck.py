import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from asc.nn.bottleneck import FrameNetwork


def started(context, sizes, bottleneck, paper):
    torch.manual_seed(0)
    rows = torch.randn(300, (2 * context + 1) * 5) * 3 + 7
    network = FrameNetwork(4, context, sizes, bottleneck, paper, centring=0.9).requires_grad_(False)
    network.reset(rows.view(-1, 5), rows)
    return network, rows


@given(st.integers(0, 3), st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(0, 3), st.booleans())
def test_outputs_and_bottleneck_equal_a_plain_network(context, hidden, position, paper):
    position %= len(hidden)
    network, rows = started(context, [*hidden, 3], position, paper)
    x = rows.numpy().reshape(300, -1, 5)[:, :, :4]
    if paper:
        x = (x - x.min((0, 1))) / np.ptp(x, (0, 1))
    else:
        x = x - 0.9 * x.mean(1, keepdims=True)
        x = (x - x.mean((0, 1))) / x.std((0, 1))
    x, sums = x.reshape(300, -1), []
    for layer in network.layers[::2]:
        bias = layer.bias - layer.weight @ layer.centre if paper else layer.bias
        sums.append(x @ layer.weight.numpy().T + bias.numpy())
        x = expit(sums[-1]) if paper else sums[-1].clip(0)
    np.testing.assert_allclose(network.embed(rows), sums[position], atol=1e-3)
    np.testing.assert_allclose(network(rows), sums[-1], atol=1e-3)


@pytest.mark.parametrize("layer", range(4))
def test_sigmoids_start_neither_saturated_nor_flat(layer):
    network, rows = started(5, [64, 32, 16, 8, 3], layer, paper=True)
    sums = network.embed(rows)
    assert sums.mean(0).abs().max() < 1e-3
    assert sums.std() == pytest.approx(1, abs=0.01)

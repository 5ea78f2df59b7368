from copy import deepcopy

import pytest
import torch
from torch import nn

from asc.nn.muon import ITERATIONS, A, B, C, Muon, orthogonalised


def by_singular_values(matrix):
    left, values, right = torch.linalg.svd(matrix.double(), full_matrices=False)
    values = values / values.norm()
    for _ in range(ITERATIONS):
        values = A * values + B * values**3 + C * values**5
    return (left * values @ right).float()


@pytest.mark.parametrize("shape", [(8, 30), (30, 8), (1, 5), (200, 300)])
def test_the_iterations_act_on_the_singular_values_alone(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(orthogonalised(matrix), by_singular_values(matrix), atol=1e-4)
    assert torch.linalg.svdvals(orthogonalised(matrix)).median() == pytest.approx(0.95, abs=0.3)


def test_a_zero_gradient_takes_no_step():
    assert not orthogonalised(torch.zeros(3, 4)).any()


def test_hidden_matrices_take_orthogonal_steps_and_the_rest_adamws():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 4, 2), nn.Conv2d(4, 6, 2), nn.Flatten(), nn.Linear(6, 2))
    twin, momentum = deepcopy(network), 0
    settings = {"lr": 0.01, "weight_decay": 0.1, "betas": (0.9, 0.99)}
    muon = Muon(list(network.to(memory_format=torch.channels_last).parameters()), False, **settings)
    adamw = torch.optim.AdamW([each for each in twin.parameters() if each is not twin[1].weight], **settings)
    for inputs in torch.randn(3, 8, 1, 3, 3):
        for each in (network, twin):
            each.zero_grad()
            each(inputs).square().sum().backward()
        muon.step()
        adamw.step()
        gradient = twin[1].weight.grad.flatten(1)
        momentum = 0.9 * momentum + 0.1 * gradient
        step = by_singular_values(0.9 * momentum + 0.1 * gradient).view(6, 4, 2, 2)
        twin[1].weight.data = twin[1].weight.data * (1 - 0.01 * 0.1) - 0.01 * 0.2 * 16**0.5 * step
    torch.testing.assert_close(network.state_dict(), twin.state_dict(), atol=1e-4, rtol=0)

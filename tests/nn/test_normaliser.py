import numpy as np
import pytest
import torch

from asc.nn.normaliser import RunningNormaliser


def test_reset_takes_the_weighted_moments():
    torch.manual_seed(0)
    rows, counts = 100 + torch.randn(3000, 4), torch.randint(0, 4, (3000,))
    normaliser = RunningNormaliser(4)
    normaliser.reset(rows, counts.float())
    repeated = np.repeat(rows.double().numpy(), counts, axis=0)
    assert normaliser.mean.numpy() == pytest.approx(repeated.mean(0), rel=1e-6)
    assert normaliser.variance.numpy() == pytest.approx(repeated.var(0), rel=1e-5)


def test_statistics_move_only_in_training_and_carry_no_gradient():
    normaliser, rows = RunningNormaliser(1, momentum=0.25), torch.tensor([[1.0], [7.0]], requires_grad=True)
    torch.testing.assert_close(normaliser.eval()(rows), rows)
    normaliser.train()(rows).sum().backward()
    assert (normaliser.mean.item(), normaliser.variance.item()) == (1, 3)
    assert rows.grad.numpy() == pytest.approx(3**-0.5)


def test_a_constant_feature_is_not_blown_up():
    normaliser = RunningNormaliser(2)
    normaliser.reset(torch.tensor([0.0, -11.5]).expand(3001, 2))
    assert normaliser(torch.tensor([[2.0, -10.5]])).tolist() == [[2, 1]]

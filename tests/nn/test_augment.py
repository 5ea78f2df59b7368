import pytest
import torch

from asc.nn.augment import LOG_POWER_PER_DB, Augmentation


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_level_moves_a_whole_window_within_its_limit():
    windows = torch.randn(500, 3, 40)
    decibels = (Augmentation(10, 0, 0)(windows) - windows).flatten(1) / LOG_POWER_PER_DB
    assert decibels.std(1).max() < 1e-4
    assert -10 <= decibels.min() < -9.5 < 9.5 < decibels.max() <= 10


def test_equaliser_is_steady_in_time_and_as_strong_as_stated():
    decibels = Augmentation(0, 3, 0)(torch.zeros(4000, 2, 40)) / LOG_POWER_PER_DB
    assert decibels[:, 0].equal(decibels[:, 1])
    assert decibels.std() == pytest.approx(3, rel=0.03)
    assert decibels.mean(2).abs().max() < 1e-4


def test_shift_interpolates_and_repeats_the_outermost_bands():
    ramp = torch.arange(40.0).expand(200, 3, 40)
    shifted = Augmentation(0, 0, 2)(ramp)
    shift = shifted[:, :1, 20:21] - 20
    torch.testing.assert_close(shifted, (ramp + shift).clamp(0, 39))
    assert -2 <= shift.min() < -1.8 < 1.8 < shift.max() <= 2

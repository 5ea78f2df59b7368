"""Random changes to log spectra that leave their class alone."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

LOG_POWER_PER_DB = math.log(10) / 10
RIPPLES = 7  # the finest gain curve has this many half-waves across the bands


@dataclass(frozen=True)
class Augmentation:
    """Each window gets its own level, smooth equaliser and shift along the bands, the same for all its frames."""

    level_db: float  # up or down by at most this
    equaliser_db: float  # the standard deviation of a band's gain
    shift_bands: float  # up or down by at most this, interpolating, and repeating the outermost bands

    def __call__(self, windows: Tensor) -> Tensor:
        """(rows, frames, bands) natural logs of power -> the same."""
        shift, level = windows.new_empty(2, len(windows), 1, 1).uniform_(-1, 1)
        if self.shift_bands:
            windows = shifted(windows, shift * self.shift_bands)
        curve = equalisers(windows, len(windows))
        return windows + (level * self.level_db + curve * self.equaliser_db) * LOG_POWER_PER_DB


def shifted(windows: Tensor, amounts: Tensor) -> Tensor:
    """(rows, frames, bands), each moved down by its (rows, 1, 1) number of bands."""
    source = (torch.arange(windows.shape[2], device=windows.device) + amounts).clamp(0, windows.shape[2] - 1)
    below, above = (windows.gather(2, edge.long().expand_as(windows)) for edge in (source, source.ceil()))
    return below.lerp_(above, source.frac())


def equalisers(like: Tensor, count: int) -> Tensor:
    """(count, 1, bands) smooth random curves with a deviation of 1, for spectra `like` these."""
    bands = torch.arange(n_bands := like.shape[-1], device=like.device)
    ripples = (torch.arange(1, RIPPLES + 1).to(like)[:, None] * (bands + 0.5) * (math.pi / n_bands)).cos()
    return like.new_empty(count, 1, RIPPLES).normal_(std=(2 / RIPPLES) ** 0.5) @ ripples


def with_masked_bands(windows: Tensor, most: float, keeps_levels: bool = False) -> Tensor:
    """(rows, frames, bands). In each row, a run of up to `most` bands gets the row's mean, or each band its own."""
    centres, widths = windows.new_empty(2, len(windows), 1, 1).uniform_()
    distances = (torch.arange(windows.shape[2], device=windows.device) + 0.5 - centres * windows.shape[2]).abs()
    return torch.where(
        distances < widths * most / 2, windows.mean(1 if keeps_levels else (1, 2), keepdim=True), windows
    )

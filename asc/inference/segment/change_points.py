"""Change-point detection on the spectrum. The penalty for a change of label is lower at a change point."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from asc.features.spectral import count_slices

N_BANDS = 24
POWER_FLOOR = 1e-11
VARIANCE_FLOOR = 0.05  # of a log power, so that a steady tone's small moves are no change
SIDE_SECONDS = 2.5
CLEAR_CHANGE = 0.1  # the contrast at which the penalty has fallen by a factor of e
LOWEST_PENALTY = 0.1


def band_powers(samples: np.ndarray, rate: float, step: float, is_spectrogram: bool) -> np.ndarray:
    """(steps, 1 + bands): each step's mean square, then its power in broad bands. Nothing is normalised."""
    size = max(1, round(step * rate))
    starts = (np.arange(count_slices(samples.shape[1] / rate, step)) * step * rate).round().astype(int)
    padded = np.pad(samples, ((0, 0), (0, 2 * size)), "constant" if is_spectrogram else "edge")
    frames = torch.from_numpy(sliding_window_view(padded, size, axis=1)[:, starts])  # (channels, steps, size)
    powers = frames.square().mean(2) if is_spectrogram else frames.var(2, correction=0)  # a DC offset is no sound
    if is_spectrogram:
        fine, edges = powers.T, np.linspace(0, len(samples), N_BANDS, endpoint=False)
    else:
        spectrum = torch.fft.rfft(frames.mean(0) * torch.hann_window(size), norm="ortho")
        fine, edges = spectrum.real.square() + spectrum.imag.square(), np.geomspace(1, size // 2, N_BANDS + 4, False)
    return np.column_stack([powers.mean(0), np.add.reduceat(fine.numpy(), np.unique(edges.astype(int)), axis=1)])


def relative_penalties(bands: np.ndarray, step: float) -> np.ndarray:
    """(steps, bands) powers -> (steps,) the penalty for a change of label before each step: 1, or less at a change.

    The contrast is the log-likelihood, for a band and a step, that two Gaussians gain over one on the log powers of
    the two sides. Only a peak counts, so a penalty depends on `reach(step)` steps either way.
    """
    side = reach(step) // 2
    if len(bands) < 2 * side:
        return np.ones(len(bands))
    levels = np.log(bands.astype(np.float64) + POWER_FLOOR)
    sums, squares = (np.pad(each.cumsum(0), ((1, 0), (0, 0))) for each in (levels, levels**2))

    def spread(length: int) -> np.ndarray:
        mean, mean_square = ((each[length:] - each[:-length]) / length for each in (sums, squares))
        return np.log(mean_square - mean**2 + VARIANCE_FLOOR).mean(1)

    halves = spread(side)
    contrast = np.pad(spread(2 * side) - (halves[:-side] + halves[side:]) / 2, (side, side - 1)).clip(min=0)
    highest = sliding_window_view(np.pad(contrast, side), 2 * side + 1).max(1)
    return np.where(contrast == highest, np.exp(-contrast / CLEAR_CHANGE).clip(min=LOWEST_PENALTY), 1)


def reach(step: float) -> int:
    return 2 * max(2, round(SIDE_SECONDS / step))

"""The 50 conventional features that the bottleneck paper compares its learned ones with."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torchaudio.functional import create_dct

from asc.features import lpc
from asc.features.fbank import N_BANDS, POWER_FLOOR, Framed

N_CEPSTRA = 13
LPC_ORDER = 18
CHROMA_HZ = (500, 4000)  # lower down, the bins of a 32 ms frame are more than a semitone apart
ENERGY_FLOOR = 1e-10  # about the power of 16-bit rounding noise
TINY = 1e-20


@dataclass(frozen=True)
class Conventional(Framed):
    """Fifty numbers a frame, in the order of `feature_names`. The paper names them and defines none.

    zero_crossing_rate  sign changes a sample, where zero counts as positive
    energy              the log of the mean square
    mfcc_0..12          the orthonormal DCT-II of the 40 FBank bands
    lsp_1..18           line spectral pairs of the order-18 predictor, in radians
    lpcc_1..13          the same predictor's cepstrum
    flux                the distance from the frame before, between magnitude spectra of unit length; 0 at first
    spread, centroid    the standard deviation and the mean of frequency, weighted by magnitude, in Hz
    chroma              the strongest of the 12 pitch classes, as a share of the power from 500 to 4000 Hz.
                        The paper's other features leave one column for its "chroma vector".
    """

    kind = "conventional"
    feature_names: ClassVar[list[str]] = [
        "zero_crossing_rate",
        "energy",
        *(f"mfcc_{index}" for index in range(N_CEPSTRA)),
        *(f"lsp_{index + 1}" for index in range(LPC_ORDER)),
        *(f"lpcc_{index + 1}" for index in range(N_CEPSTRA)),
        "flux",
        "spread",
        "centroid",
        "chroma",
    ]

    def __call__(self, waveform: Tensor) -> Tensor:
        return self._with_bands(waveform)[..., N_BANDS:].contiguous()

    def _with_bands(self, waveform: Tensor) -> Tensor:
        frames = self.frames(waveform)
        windowed = self.windowed(frames)
        power = self.power(windowed)
        bands = self.log_mel(power)
        signs = frames.sign().clamp_(max=0)  # floats: operations on booleans are not vectorised
        chroma = power @ self._pitch_classes.to(power)
        crossings = signs.diff().abs_().sum(-1) / self.size
        energy = (frames.square().mean(-1) + ENERGY_FLOOR).log()
        spectral = [*self._flux_spread_centroid(power.sqrt()), chroma.amax(-1) / (chroma.sum(-1) + POWER_FLOOR)]
        levels, cepstra = torch.stack([crossings, energy], dim=-1), bands @ self._dct.to(bands)
        return torch.cat([bands, levels, cepstra, _lsp_and_lpcc(windowed), torch.stack(spectral, dim=-1)], dim=-1)

    def _flux_spread_centroid(self, magnitudes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        unit, hertz = torch.nn.functional.normalize(magnitudes, dim=-1), self._bin_hz.to(magnitudes)
        flux = unit.diff(dim=-2, prepend=unit[..., :1, :]).norm(dim=-1)
        total = magnitudes.sum(-1) + TINY
        centroid = magnitudes @ hertz / total
        variance = ((hertz - centroid[..., None]).square_() * magnitudes).sum(-1) / total
        return flux, variance.sqrt(), centroid

    @cached_property
    def _dct(self) -> Tensor:
        return create_dct(N_CEPSTRA, N_BANDS, "ortho")

    @cached_property
    def _bin_hz(self) -> Tensor:
        return torch.linspace(0, self.sample_rate / 2, self.n_bins)

    @cached_property
    def _pitch_classes(self) -> Tensor:
        """(bins, 12), with a 1 at each bin's nearest pitch class."""
        heard = self._bin_hz.clamp(*CHROMA_HZ)
        nearest = (12 * (heard / 440).log2()).round().long() % 12
        return torch.eye(12)[nearest] * (heard == self._bin_hz)[:, None]


def _lsp_and_lpcc(windowed: Tensor) -> Tensor:
    """These recursions run in float64 on the CPU, whatever the device."""
    predictor, reflections = lpc.linear_prediction(windowed.flatten(0, -2).numpy(force=True), LPC_ORDER)
    columns = np.hstack([lpc.line_spectral_pairs(reflections), lpc.cepstrum(predictor, N_CEPSTRA)])
    return torch.from_numpy(columns).to(windowed).unflatten(0, windowed.shape[:-1])


@dataclass(frozen=True)
class FBankConventional(Conventional):
    """The 40 FBank bands, then the 50 conventional features: for joining bottleneck and conventional features."""

    kind = "fbank_conventional"
    log_bands = N_BANDS
    feature_names: ClassVar[list[str]] = [*(f"fbank_{band}" for band in range(N_BANDS)), *Conventional.feature_names]

    def __call__(self, waveform: Tensor) -> Tensor:
        return self._with_bands(waveform)

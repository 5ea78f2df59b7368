"""The 50 conventional features that the bottleneck paper compares its learned ones with."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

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
        return self._with_bands(waveform)[:, N_BANDS:].contiguous()

    def _with_bands(self, waveform: Tensor) -> Tensor:
        frames = self.frames(waveform)
        windowed = frames * self.window
        power = self.power(windowed)
        bands = self.log_mel(power)
        negative = frames.numpy() < 0
        predictor, reflections = lpc.linear_prediction(windowed.numpy(), LPC_ORDER)
        chroma = power @ self._pitch_classes
        columns = [
            bands,
            torch.from_numpy((negative[:, 1:] != negative[:, :-1]).sum(1)) / self.size,
            (frames.square().mean(1) + ENERGY_FLOOR).log(),
            bands @ self._dct,
            torch.from_numpy(lpc.line_spectral_pairs(reflections)).float(),
            torch.from_numpy(lpc.cepstrum(predictor, N_CEPSTRA)).float(),
            *self._flux_spread_centroid(power.sqrt()),
            chroma.amax(1) / (chroma.sum(1) + POWER_FLOOR),
        ]
        return torch.column_stack(columns)

    def _flux_spread_centroid(self, magnitudes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        unit = torch.nn.functional.normalize(magnitudes)
        flux = unit.diff(dim=0, prepend=unit[:1]).norm(dim=1)
        total = magnitudes.sum(1) + TINY
        centroid = magnitudes @ self._bin_hz / total
        variance = ((self._bin_hz - centroid[:, None]).square_() * magnitudes).sum(1) / total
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


@dataclass(frozen=True)
class FBankConventional(Conventional):
    """The 40 FBank bands, then the 50 conventional features: for joining bottleneck and conventional features."""

    kind = "fbank_conventional"
    feature_names: ClassVar[list[str]] = [*(f"fbank_{band}" for band in range(N_BANDS)), *Conventional.feature_names]

    def __call__(self, waveform: Tensor) -> Tensor:
        return self._with_bands(waveform)

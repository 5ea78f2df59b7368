"""Mel band magnitudes."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torchaudio.functional import melscale_fbanks

from asc.errors import check_range
from asc.features.spectral import Spectral, magnitude
from asc.nn.linear import linear


@dataclass(frozen=True)
class Mel(Spectral):
    """Hamming frames of two hops, centred and zero-padded; their magnitudes summed in HTK mel triangles."""

    kind = "mel"
    scale: ClassVar[str] = "htk"

    n_bands: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("features.n_bands", self.n_bands, 1, self.hop // 4, whole=True)

    @property
    def n_fft(self) -> int:
        return 1 << (2 * self.hop - 1).bit_length()

    @property
    def highest_band(self) -> float:
        """Where it ends, in Hz."""
        return self.sample_rate / 2

    def build_constants(self) -> dict[str, Tensor]:
        bins, rate = self.n_fft // 2 + 1, self.sample_rate
        filters = melscale_fbanks(bins, 0, self.highest_band, self.n_bands, rate, mel_scale=self.scale)
        return {"filters": filters, "window": torch.hamming_window(2 * self.hop)}

    def magnitudes(self, waveform: Tensor) -> Tensor:
        frames = torch.nn.functional.pad(waveform, (self.hop, self.hop - 1)).unfold(-1, 2 * self.hop, self.hop)
        spectrum = torch.fft.rfft(frames * self.constants["window"].to(frames), self.n_fft)
        return linear(magnitude(spectrum.real, spectrum.imag), self.constants["filters"].T.to(frames)).mT

    def frequencies(self) -> Tensor:
        filters = self.constants["filters"]
        return torch.linspace(0, self.sample_rate / 2, len(filters)) @ filters / filters.sum(0)


@dataclass(frozen=True)
class SlaneyMel(Mel):
    """The same on Slaney's mel scale, which is linear below 1 kHz."""

    kind = "slaney_mel"
    scale = "slaney"

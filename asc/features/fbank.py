"""Log mel energies of frames that do not overlap: the input of the bottleneck networks."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torchaudio.functional import melscale_fbanks

from asc.errors import UserError
from asc.features.front_end import FrontEnd
from asc.features.spectral import LOG_FLOOR, count_slices, slice_means

N_BANDS = 40
POWER_FLOOR = 1e-8  # about one bin's share of 16-bit rounding noise


@dataclass(frozen=True)
class Framed(FrontEnd):
    """A front end with one Hamming-windowed frame a slice. By default frame t is samples 512 t to 512 t + 511."""

    sample_rate: int = 16000
    slice_seconds: float = 0.032
    normalise: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample_rate / self.size >= (lowest_width := float(self.band_edges[2])):
            raise UserError(
                f"features.slice_seconds={self.slice_seconds} is too short to resolve {N_BANDS} mel bands at "
                f"{self.sample_rate} Hz. Give at least {1.05 / lowest_width:.3g}."
            )

    @property
    def size(self) -> int:
        """Samples in a frame."""
        return round(self.slice_seconds * self.sample_rate)

    @property
    def n_bins(self) -> int:
        """An odd frame is padded by a sample, so that the last bin lies at Nyquist, as torchaudio's filters assume."""
        return (self.size + 1) // 2 + 1

    @cached_property
    def _window(self) -> Tensor:
        return torch.hamming_window(self.size)

    @cached_property
    def band_edges(self) -> Tensor:
        """(42,) Hz, evenly spaced in HTK's mels. Band b rises from edge b, peaks at b + 1 and ends at b + 2."""
        return 700 * ((1 + self.sample_rate / 2 / 700) ** torch.linspace(0, 1, N_BANDS + 2) - 1)

    @cached_property
    def _filters(self) -> Tensor:
        return melscale_fbanks(self.n_bins, 0.0, self.sample_rate / 2, N_BANDS, self.sample_rate)

    def frames(self, waveform: Tensor) -> Tensor:
        """(..., samples) -> (..., slices, size). A last frame that is at least half full is padded with zeros."""
        count = count_slices(waveform.shape[-1] / self.sample_rate, self.slice_seconds)
        # Each start is rounded alone, so times do not drift where a slice is not a whole number of samples.
        starts = (torch.arange(count, dtype=torch.float64) * (self.slice_seconds * self.sample_rate)).round().long()
        if (missing := int(starts[-1]) + self.size - waveform.shape[-1]) > 0:
            waveform = torch.nn.functional.pad(waveform, (0, missing))
        return waveform.unfold(-1, self.size, 1)[..., starts.to(waveform.device), :]

    def windowed(self, frames: Tensor) -> Tensor:
        return frames * self._window.to(frames)

    def power(self, windowed: Tensor) -> Tensor:
        """(..., size) -> (..., bins), from 0 Hz to Nyquist."""
        spectrum = torch.fft.rfft(windowed, 2 * (self.n_bins - 1))
        return spectrum.real.square() + spectrum.imag.square()

    def log_mel(self, power: Tensor) -> Tensor:
        """(..., bins) -> (..., 40)."""
        return (power @ self._filters.to(power) + POWER_FLOOR).log()


@dataclass(frozen=True)
class FBank(Framed):
    """The natural log of the power in 40 triangular mel bands from 0 Hz to Nyquist."""

    kind = "fbank"
    log_bands = N_BANDS

    def __call__(self, waveform: Tensor) -> Tensor:
        return self.log_mel(self.power(self.windowed(self.frames(waveform))))

    def from_spectrogram(self, magnitudes: Tensor, frame_seconds: float) -> Tensor:
        seconds = magnitudes.shape[-1] * frame_seconds
        return (slice_means(magnitudes.mT, frame_seconds, self.slice_seconds, seconds) + LOG_FLOOR).log()

    def frequencies(self) -> Tensor:
        return self.band_edges[1:-1]

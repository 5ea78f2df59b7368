"""Mel frames for detection, whose band and pace follow the events."""

from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor
from torch.nn.functional import conv1d
from torchaudio.functional import melscale_fbanks

from asc.features.front_end import FrontEnd
from asc.features.patches import mirrored
from asc.features.spectral import count_slices
from asc.nn.linear import linear
from asc.settings import whole

FRAMES = 8  # to a slice
LEAST_BINS = 32  # within the band: a narrow one gets longer frames
FINER = 8  # the filters are drawn on this many points a bin, so that none falls between two bins
FLOOR = 1e-6  # of a window's mean power


@dataclass(frozen=True)
class Frames(FrontEnd):
    """A slice is eight frames of log mel power, against the window's mean. Training sets all but `n_bands`.

    Powers add up, so training mixes its scenes from `powers`, and then calls `from_powers`.
    """

    kind = "frames"

    sample_rate: int = 32_000
    slice_seconds: float = 0.16
    normalise: bool = False  # `from_powers` does that, within the band
    n_bands: Annotated[int, whole(8, 512)] = 64
    lowest: float = 0.0  # Hz
    highest: float | None = None

    @property
    def hop(self) -> int:
        return round(self.sample_rate * self.slice_seconds / FRAMES)

    @property
    def band(self) -> tuple[float, float]:
        return self.lowest, min(self.highest or self.sample_rate, self.sample_rate / 2)

    @property
    def size(self) -> int:
        """Samples in a frame."""
        return 2 * max(self.hop, round(LEAST_BINS * self.sample_rate / 2 / (self.band[1] - self.band[0])))

    def build_constants(self) -> dict[str, Tensor]:
        fine = melscale_fbanks(FINER * self.size // 2 + 1, *self.band, self.n_bands, self.sample_rate)
        triangle = torch.bartlett_window(2 * FINER + 1, periodic=False)[None, None] / FINER
        filters = conv1d(fine.T[:, None], triangle, stride=FINER, padding=FINER)[:, 0]
        return {"filters": filters, "window": torch.hann_window(self.size)}

    def __call__(self, waveform: Tensor) -> Tensor:
        return self.from_powers(self.powers(waveform))

    def powers(self, waveform: Tensor) -> Tensor:
        """(..., samples) -> (..., frames, bands). Frame t is centred on sample (t + 1/2) * hop. Ends are mirrored."""
        length = waveform.shape[-1]
        count = FRAMES * count_slices(length / self.sample_rate, self.slice_seconds)
        first = (self.hop - self.size) // 2
        before, after = (
            waveform[..., mirrored(torch.arange(start, stop, device=waveform.device), length)]
            for start, stop in ((first, 0), (length, max(length, first + (count - 1) * self.hop + self.size)))
        )
        frames = torch.cat([before, waveform, after], -1).unfold(-1, self.size, self.hop)[..., :count, :]
        return self.band_powers(torch.fft.rfft(frames * self.constants["window"].to(frames)))

    def band_powers(self, spectra: Tensor) -> Tensor:
        """(..., bins) complex -> (..., bands)."""
        powers = (spectra.real * spectra.real).addcmul_(spectra.imag, spectra.imag)
        return linear(powers, self.constants["filters"].to(powers))

    def from_powers(self, powers: Tensor) -> Tensor:
        """(..., frames, bands) -> (..., slices, features)."""
        return (relative(powers) + FLOOR).log_().unflatten(-2, (-1, FRAMES)).flatten(-2)

    def centres(self) -> Tensor:
        """Of the bands, in Hz."""
        filters = self.constants["filters"]
        return (filters * torch.linspace(0, self.sample_rate / 2, filters.shape[1])).sum(1) / filters.sum(1)

    def frequencies(self) -> Tensor:
        return self.centres().repeat(FRAMES)


def relative(powers: Tensor) -> Tensor:
    """(..., frames, bands) over their mean."""
    return powers / powers.mean((-2, -1), keepdim=True).clamp(min=1e-30)


def band_floors(values: Tensor, share: float) -> Tensor:
    """(..., frames, bands) -> (..., 1, bands): what each band stays below for this share of the time."""
    sample = values[..., :: max(1, values.shape[-2] // 128), :]
    return sample.kthvalue(max(1, round(share * sample.shape[-2])), -2, keepdim=True).values

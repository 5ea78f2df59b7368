"""The constant-Q transform of the first paper, on a fast path.

Bin k is centred on lowest * 2^(k / bins_per_octave) Hz. Its kernel is a Hamming window divided by its sum,
Q = filter_scale / (2^(1 / bins_per_octave) - 1) periods long. Frames are centred, and the clip is zero beyond its ends.

Short kernels are nnAudio's, applied to the frames as a matrix product. A long kernel is narrow in frequency, so those
bins come from one FFT of the decimated clip: keep the window's main lobe, as YAAFE does, fold it to the frame rate,
and invert.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated

import torch
from torch import Tensor
from torch.nn.functional import pad

from asc.errors import check_range
from asc.features.spectral import Spectral, magnitude
from asc.nn.linear import linear
from asc.settings import between, whole

LONGEST_SHORT_KERNEL = 2048
MAIN_LOBE = 2  # a Hamming window's half-width, in cycles over its length
OUTPUTS_A_BLOCK = 32


@dataclass(frozen=True)
class CQT(Spectral):
    """The constant-Q transform, up to half the sample rate. It takes `Spectral`'s arguments too.

    Args:
        lowest: The first bin's frequency in Hz.
        bins_per_octave: From 3 to 96.
        filter_scale: Longer kernels resolve frequency better and time worse.

    Example:
        CQT(sample_rate=44100, slice_seconds=0.5)(torch.randn(2 * 44100))  # (4, 291)
    """

    kind = "cqt"

    hop: int = 1323
    lowest: float = 5.0
    bins_per_octave: Annotated[int, whole(3, 96)] = 24
    filter_scale: Annotated[float, between(0.75, 4)] = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("features.lowest", self.lowest, 1, self.sample_rate / 4)

    def frequencies(self) -> Tensor:
        return self.bins

    @cached_property
    def bins(self) -> Tensor:
        """Their centre frequencies in Hz."""
        count = math.ceil(self.bins_per_octave * math.log2(self.sample_rate / 2 / self.lowest))
        return self.lowest * 2 ** (torch.arange(count, dtype=torch.float64) / self.bins_per_octave)

    @cached_property
    def _long(self) -> tuple[Tensor, Tensor]:
        """The frequencies of the long kernels, and their lengths in samples."""
        frequencies = self.bins
        lengths = (self.filter_scale / (2 ** (1 / self.bins_per_octave) - 1) * self.sample_rate / frequencies).ceil()
        return frequencies[lengths > LONGEST_SHORT_KERNEL], lengths[lengths > LONGEST_SHORT_KERNEL]

    @cached_property
    def _decimation(self) -> int:
        """The largest divisor of the hop that leaves 3 samples a period of all that the long kernels hear."""
        frequencies, lengths = self._long
        highest = (frequencies[-1] / self.sample_rate + MAIN_LOBE / lengths[-1]).item()
        return max(step for step in range(1, max(1, int(1 / (3 * highest))) + 1) if self.hop % step == 0)

    def build_constants(self) -> dict[str, Tensor]:
        from nnAudio.features.cqt import CQT1992v2  # it imports much of SciPy

        octaves = {}
        for number, bins in enumerate(self.bins[len(self._long[0]) :].split(self.bins_per_octave)):
            if len(bins):
                layer = CQT1992v2(
                    self.sample_rate,
                    fmin=bins[0].item(),
                    n_bins=len(bins),
                    bins_per_octave=self.bins_per_octave,
                    filter_scale=self.filter_scale,
                    window="hamming",
                    verbose=False,
                )
                octaves[f"octave {number}"] = torch.cat([layer.cqt_kernels_real, layer.cqt_kernels_imag])[:, 0]
        return octaves

    def magnitudes(self, waveform: Tensor) -> Tensor:
        n_frames = (waveform.shape[-1] - 1) // self.hop + 1
        parts = [self._long_bins(waveform, n_frames).mT] if len(self._long[0]) else []
        half = LONGEST_SHORT_KERNEL // 2
        padded = pad(waveform, (half, half))
        for kernels in self.constants.values():
            width = kernels.shape[1]
            frames = padded[..., half - width // 2 :].unfold(-1, width, self.hop)[..., :n_frames, :]
            parts.append(magnitude(*linear(frames.contiguous(), kernels.to(frames)).chunk(2, dim=-1)))
        return torch.cat(parts, dim=-1).mT

    def _long_bins(self, waveform: Tensor, n_frames: int) -> Tensor:
        frequencies, lengths = self._long
        # Room for half the longest kernel keeps the clip's end from wrapping round to its start.
        period = _fast_length(n_frames + math.ceil(lengths[0].item() / 2 / self.hop) + 1)
        spectrum = torch.fft.rfft(decimate(waveform, self._decimation), period * self.hop // self._decimation)
        clips = spectrum.shape[:-1]
        source, target, weight = (each.expand(*clips, -1) for each in _lobes(self, period, spectrum.device))
        folded = spectrum.new_zeros(*clips, len(frequencies) * period)
        folded.scatter_add_(-1, target, spectrum.gather(-1, source).mul_(weight))
        frames = torch.fft.ifft(folded.unflatten(-1, (-1, period)), norm="forward")[..., :n_frames]
        return magnitude(frames.real, frames.imag)


@lru_cache(maxsize=16)
def _lobes(cqt: CQT, period: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """For each FFT coefficient under a main lobe: its index, its place in the folded (bins, period), and its weight."""
    frequencies, lengths = cqt._long
    size = period * cqt.hop
    centres, spacings = frequencies / cqt.sample_rate * size, size / lengths
    first = (centres - MAIN_LOBE * spacings).ceil().long()
    last = (centres + MAIN_LOBE * spacings).floor().long().clamp(max=size // cqt._decimation // 2)
    counts = last - first + 1
    bins = torch.repeat_interleave(counts)
    source = torch.arange(len(bins)) + (first - counts.cumsum(0) + counts)[bins]
    cycles = (source - centres[bins]) / spacings[bins]
    window = cycles.sinc() + 0.23 / 0.54 * ((cycles - 1).sinc() + (cycles + 1).sinc())
    target, weight = bins * period + source % period, window * cqt._decimation / size
    return source.to(device), target.to(device), weight.to(device, torch.complex64)


def _fast_length(least: int) -> int:
    """The next of 4, 5, 6 or 7 times a power of two: quick to transform, and shared by clips of similar length."""
    step = 1 << max(0, least.bit_length() - 3)
    return -(-least // step) * step


def decimate(waveform: Tensor, factor: int) -> Tensor:
    """Every `factor`th sample after a low-pass filter: flat to a third of the new rate, 90 dB down from two thirds."""
    if factor == 1:
        return waveform
    filters = _decimation_filters(factor).to(waveform)
    step = OUTPUTS_A_BLOCK * factor
    margin = (filters.shape[1] - step) // 2
    blocks = pad(waveform, (margin, margin + step - 1)).unfold(-1, filters.shape[1], step)
    return linear(blocks, filters).flatten(-2)[..., : (waveform.shape[-1] - 1) // factor + 1]


@lru_cache
def _decimation_filters(factor: int) -> Tensor:
    """The filter at each of a block's outputs: a matrix product is faster than a strided convolution."""
    margin = 9 * factor
    taps = (torch.arange(-margin, margin + 1) / factor).sinc() * torch.kaiser_window(2 * margin + 1, False, 9.0)
    row = pad(taps / taps.sum(), (0, OUTPUTS_A_BLOCK * factor - 1))
    return torch.stack([row.roll(output * factor) for output in range(OUTPUTS_A_BLOCK)])

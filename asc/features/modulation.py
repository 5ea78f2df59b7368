"""How each band moves, which a slice's mean throws away."""

from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor

from asc.errors import check_range
from asc.features.cqt import CQT
from asc.features.spectral import count_slices
from asc.settings import one_of

RANGE_EDGES = (1.5, 4, 12)  # Hz; the last range ends at half the frame rate
N_STATISTICS = 3 + len(RANGE_EDGES) + 1


@dataclass(frozen=True)
class Modulation(CQT):
    """Statistics of a coarse, fast CQT's compressed magnitudes, over `span_seconds` around each slice.

    A slice holds all the bands' means, then their highest rises above and deepest falls below the mean, then the root
    of their modulation power in each range. All are nonnegative, so NMF applies. A span moves inward at a clip's ends.
    """

    kind = "modulation"

    hop: int = 441
    lowest: float = 27.5
    bins_per_octave: int = 8
    filter_scale: float = 1.0
    compression: Annotated[str, one_of("sqrt", "fourth_root")] = "fourth_root"
    span_seconds: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("features.span_seconds", self.span_seconds, self.slice_seconds, 30)

    def pool(self, magnitudes: Tensor, frame_seconds: float, seconds: float) -> Tensor:
        span = max(1, round(self.span_seconds / frame_seconds))
        length = min(span, magnitudes.shape[-1])
        centres = (torch.arange(count_slices(seconds, self.slice_seconds)) + 0.5) * (self.slice_seconds / frame_seconds)
        starts = (centres - length / 2).round().long().clamp(0, magnitudes.shape[-1] - length).to(magnitudes.device)
        spans = self.compressed(magnitudes).contiguous().unfold(-1, length, 1)[..., starts, :]  # bands, slices, frames
        means = spans.mean(-1, keepdim=True)
        moves = spans.sub_(means)
        spectrum = torch.fft.rfft(moves, span)
        ranges = torch.bucketize(torch.fft.rfftfreq(span, frame_seconds), torch.tensor(RANGE_EDGES) + 1e-3)
        members = torch.nn.functional.one_hot(ranges, len(RANGE_EDGES) + 1).to(moves) / (span * length)
        powers = (spectrum.real.square() + spectrum.imag.square()) @ members
        extremes = torch.stack([moves.amax(-1), -moves.amin(-1)], dim=-1).clamp(min=0)
        return torch.cat([means, extremes, powers.sqrt()], dim=-1).movedim(-3, -1).flatten(-2)

    def frequencies(self) -> Tensor:
        return self.bins.repeat(N_STATISTICS)

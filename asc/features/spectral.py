"""Front ends that average a magnitude spectrogram in slices, then compress it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor

from asc.features.front_end import FrontEnd
from asc.settings import one_of, whole

LOG_FLOOR = 1e-5


@dataclass(frozen=True)
class Spectral(FrontEnd):
    """A front end that only has to give `magnitudes`. It averages their frames in slices, and compresses them.

    Args:
        compression: `sqrt`, `fourth_root` or `log`. NMF needs one of the first two.
        hop: The samples from one frame to the next.

    Example:
        @dataclass(frozen=True)
        class STFT(Spectral):
            kind = "stft"

            def magnitudes(self, waveform):
                return torch.stft(waveform, 2048, self.hop, pad_mode="constant", return_complex=True).abs()
    """

    sample_rate: int = 44100
    slice_seconds: float = 0.5
    compression: Annotated[str, one_of("sqrt", "fourth_root", "log")] = "sqrt"
    hop: Annotated[int, whole(16, 16_384)] = 882

    @abstractmethod
    def magnitudes(self, waveform: Tensor) -> Tensor:
        """(..., samples) -> (..., bands, frames), with frame t centred on sample t * hop."""

    def __call__(self, waveform: Tensor) -> Tensor:
        return self.pool(self.magnitudes(waveform), self.hop / self.sample_rate, waveform.shape[-1] / self.sample_rate)

    def from_spectrogram(self, magnitudes: Tensor, frame_seconds: float) -> Tensor:
        return self.pool(magnitudes, frame_seconds, magnitudes.shape[-1] * frame_seconds)

    def pool(self, magnitudes: Tensor, frame_seconds: float, seconds: float) -> Tensor:
        """(..., bands, frames) -> (..., slices, features)."""
        return self.compressed(slice_means(magnitudes.mT, frame_seconds, self.slice_seconds, seconds))

    def compressed(self, magnitudes: Tensor) -> Tensor:
        if self.compression == "log":
            return (magnitudes + LOG_FLOOR).log()
        return magnitudes.sqrt() if self.compression == "sqrt" else magnitudes.sqrt().sqrt_()


def count_slices(seconds: float, slice_seconds: float) -> int:
    """A remainder under half a slice joins the slice before it."""
    return max(1, int(seconds / slice_seconds + 0.5 + 1e-9))


def slice_means(frames: Tensor, frame_seconds: float, slice_seconds: float, seconds: float) -> Tensor:
    """(..., frames, bands) -> (..., slices, bands). A frame joins the slice that holds its centre: nothing drifts.

    A slice that holds no centre, being shorter than a frame, repeats the next frame.
    """
    starts = torch.arange(count_slices(seconds, slice_seconds), dtype=torch.float64) * (slice_seconds / frame_seconds)
    first = (starts - 1e-6).ceil().long().clamp(max=frames.shape[-2] - 1)
    lengths = first.diff(append=torch.tensor([frames.shape[-2]]))
    if (lengths == 1).all():
        return frames
    sums = frames.new_zeros(*frames.shape[:-2], len(first), frames.shape[-1])
    sums.index_add_(-2, torch.repeat_interleave(lengths).to(frames.device), frames.contiguous())
    counts = lengths[:, None].to(frames)
    return torch.where(counts > 0, sums / counts.clamp(min=1), frames.index_select(-2, first.to(frames.device)))


def magnitude(real: Tensor, imaginary: Tensor) -> Tensor:
    """Several times faster than the absolute value of a complex tensor, which guards against overflow."""
    return (real * real).addcmul_(imaginary, imaginary).sqrt_()

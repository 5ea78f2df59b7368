"""Embeddings that another program wrote to .npy files."""

from dataclasses import dataclass

import torch
from torch import Tensor

from asc.errors import UserError
from asc.features.front_end import FrontEnd
from asc.features.spectral import slice_means
from asc.settings import Flag


@dataclass(frozen=True)
class Embeddings(FrontEnd):
    """The mean of the frames in each slice, with its sign and without compression.

    Args:
        nonnegative: Split each mean into its positive and its negative part, so that NMF takes them.
    """

    kind = "embeddings"
    is_embedding = True

    sample_rate: int = 16_000
    slice_seconds: float = 0.5
    nonnegative: Flag = False

    def __call__(self, waveform: Tensor) -> Tensor:
        raise UserError(
            "features=embeddings takes .npy files, with data.frame_seconds. For audio: features=pretrained."
        )

    def from_spectrogram(self, magnitudes: Tensor, frame_seconds: float) -> Tensor:
        seconds = magnitudes.shape[-1] * frame_seconds
        return self.split_signs(slice_means(magnitudes.mT, frame_seconds, self.slice_seconds, seconds))

    def split_signs(self, means: Tensor) -> Tensor:
        return torch.cat([means.relu(), (-means).relu()], dim=-1) if self.nonnegative else means

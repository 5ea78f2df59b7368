"""Log-mel frames, kept whole for the convolutional network."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

import torch
from torch import Tensor

from asc.features.mel import Mel
from asc.features.spectral import count_slices, slice_means
from asc.settings import between, one_of, optional, whole

LEAST_TOP = 4000.0  # Hz: below it, some bands would fall between two bins


@dataclass(frozen=True)
class Patches(Mel):
    """A slice is `frames` consecutive frames of log power, one after another. A short last slice is mirrored."""

    kind = "patches"

    n_bands: int = 64
    compression: Annotated[str, one_of("log")] = "log"
    frames: Annotated[int, whole(1, 1000)] = 25
    highest: Annotated[float | None, optional(between(LEAST_TOP, 192_000))] = None  # Hz; None follows the data

    @property
    def highest_band(self) -> float:
        return min(self.highest or math.inf, self.sample_rate / 2)

    def fitted(self, top: float | None) -> Self:
        """Bands above the data's top would stay empty, so they all lie below it."""
        return replace(self, highest=max(top, LEAST_TOP)) if top and not self.highest else self

    def pool(self, magnitudes: Tensor, frame_seconds: float, seconds: float) -> Tensor:
        frames = slice_means(magnitudes.mT, frame_seconds, self.slice_seconds / self.frames, seconds)
        count = count_slices(seconds, self.slice_seconds)
        index = mirrored(torch.arange(count * self.frames, device=frames.device), frames.shape[-2])
        return 2 * self.compressed(frames.index_select(-2, index)).unflatten(-2, (count, -1)).flatten(-2)

    def frequencies(self) -> Tensor:
        return super().frequencies().repeat(self.frames)


def mirrored(index: Tensor, length: int) -> Tensor:
    index = index % (2 * length)
    return index.minimum(2 * length - 1 - index)

"""The level and the texture of what stands out from the background, for detectors that judge one slice at a time."""

import math
from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, avg_pool2d, conv2d, pad

from asc.features.frames import FRAMES, Frames, band_floors, relative
from asc.settings import one_of

BACKGROUND_SHARE = 0.3
LEAST_BACKGROUND = 0.1  # of the bands' mean: what is far fainter than the background as a whole does not count
GROUPS = 8  # of neighbouring bands
SPAN = 7  # slices
# Each kind of texture: the frames that are first averaged, then a patch's size and its cosines, in bands and in time.
TEXTURES = [(1, (7, 6), (5, 4)), (4, (5, 2), (9, 6))]


@dataclass(frozen=True)
class Foreground(Frames):
    """Each band's log power above its background, summed up in eight groups of bands. All values are nonnegative.

    A group has its level, and how strongly small patches of it ripple along time and frequency: that tells a click
    from a tone or a rattle, at any pitch. A slice holds its own values, then their means over seven slices.
    """

    kind = "foreground"

    n_bands: Annotated[int, one_of(*range(2 * GROUPS, 257, 2 * GROUPS))] = 64

    def from_powers(self, powers: Tensor) -> Tensor:
        frames = relative(powers).reshape(-1, *powers.shape[-2:])
        floors = band_floors(frames, BACKGROUND_SHARE)
        least = LEAST_BACKGROUND * (floors.mean(2, keepdim=True) + 1e-4)
        above = (frames / (2 * floors + least)).clamp_(min=1).log_().mT[:, None]  # windows, 1, bands, frames
        width = self.n_bands // GROUPS
        parts = [avg_pool2d(above, (width, FRAMES))]
        for averaged, across, along in TEXTURES:
            patterns = (_cosines(*across)[:, None, :, None] * _cosines(*along)[None, :, None]).flatten(0, 1)[:, None]
            padded = pad(avg_pool2d(above, (1, averaged)), (along[0] // 2,) * 2 + (across[0] // 2,) * 2, "replicate")
            stride = max(1, 2 // averaged)
            ripples = conv2d(padded, patterns.to(padded), stride=(2, stride)).abs_()
            parts.append(avg_pool2d(ripples, (width // 2, FRAMES // averaged // stride)))
        own = torch.cat(parts, 1).flatten(1, 2)
        slices = torch.cat([own, avg_pool1d(own, SPAN, 1, SPAN // 2, count_include_pad=False)], 1).sqrt().mT
        return slices.reshape(*powers.shape[:-2], *slices.shape[1:])

    def frequencies(self) -> Tensor:
        count = 1 + sum(across[1] * along[1] for _, across, along in TEXTURES)
        return self.centres().view(GROUPS, -1).mean(1).repeat(2 * count)


def _cosines(size: int, count: int) -> Tensor:
    """(count, size) tapered half-waves. All but the first ignore a constant."""
    waves = (torch.arange(count)[:, None] * (torch.arange(size) + 0.5) * (math.pi / size)).cos()
    waves = waves * torch.hann_window(size + 2, periodic=False)[1:-1].sqrt()
    return torch.cat([waves[:1], waves[1:] - waves[1:].mean(1, keepdim=True)])

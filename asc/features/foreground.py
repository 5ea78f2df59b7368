"""What stands out from the background, for the detectors that judge one slice at a time."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, max_pool1d

from asc.features.frames import FRAMES, Frames, band_floors, relative

BACKGROUND_SHARE, OVERSUBTRACTION = 0.3, 3.0
LEAST_BACKGROUND = 0.003  # of the window's mean power
SPAN = 7  # slices
N_STATISTICS = 5


@dataclass(frozen=True)
class Foreground(Frames):
    """Each band's compressed power above its background. All values are nonnegative, so NMF applies.

    A slice holds the bands' means and how fast they change. Then come the same two, and the highest value, over the
    seven slices around it.
    """

    kind = "foreground"

    def from_powers(self, powers: Tensor) -> Tensor:
        powers = relative(powers)
        floors = band_floors(powers, BACKGROUND_SHARE)
        above = (powers - OVERSUBTRACTION * floors).clamp(min=0).sqrt().sqrt()
        frames = above.reshape(-1, *powers.shape[-2:]).mT
        changes = frames.diff(prepend=frames[..., :1]).abs()
        own = [avg_pool1d(each, FRAMES) for each in (frames, changes)]
        around = [avg_pool1d(each, SPAN, 1, SPAN // 2, count_include_pad=False) for each in own]
        highest = max_pool1d(max_pool1d(frames, FRAMES), SPAN, 1, SPAN // 2)
        slices = torch.cat([*own, *around, highest], dim=1).mT
        return slices.reshape(*powers.shape[:-2], *slices.shape[1:])

    def frequencies(self) -> Tensor:
        return self.centres().repeat(N_STATISTICS)

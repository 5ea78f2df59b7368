"""The slices of many recordings, held as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor


class Window(NamedTuple):
    """The slices of a recording, or of one window of a long one."""

    onset: float  # seconds from the recording's start
    seconds: float
    values: Tensor  # (channels, slices, features)


@dataclass(frozen=True)
class Slices:
    """Rows are grouped in stretches. A stretch is one channel of one window, and context never leaves it."""

    values: Tensor  # (slices, features)
    lengths: Tensor  # (stretches,) rows in each
    owners: Tensor  # (stretches,) the recording that each belongs to
    onsets: Tensor  # (stretches,) seconds from the recording's start
    seconds: Tensor  # (recordings,) their durations
    slice_seconds: float

    @classmethod
    def of(cls, recordings: Sequence[Sequence[Window]], slice_seconds: float) -> "Slices":
        lengths, owners, onsets, values = [], [], [], []
        for owner, windows in enumerate(recordings):
            for window in windows:
                channels, length, _ = window.values.shape
                lengths += [length] * channels
                owners += [owner] * channels
                onsets += [window.onset] * channels
                values.append(window.values.flatten(0, 1))
        seconds = [sum(window.seconds for window in windows) for windows in recordings]
        return cls(
            torch.cat(values),
            torch.tensor(lengths),
            torch.tensor(owners),
            torch.tensor(onsets, dtype=torch.float64),
            torch.tensor(seconds, dtype=torch.float64),
            slice_seconds,
        )

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def recording(self) -> Tensor:
        """(slices,) the recording that each row belongs to."""
        return self.owners.repeat_interleave(self.lengths)

    @cached_property
    def times(self) -> Tensor:
        """(slices,) each row's start, in seconds from its recording's start."""
        position = (torch.arange(len(self)) - self._bounds[:, 0]).double()
        return self.onsets.repeat_interleave(self.lengths) + position * self.slice_seconds

    @cached_property
    def _bounds(self) -> Tensor:
        ends = self.lengths.cumsum(0)
        return torch.stack([ends - self.lengths, ends - 1], dim=1).repeat_interleave(self.lengths, dim=0)

    def rows(self, index: Tensor, context: int = 0) -> Tensor:
        """(n,) -> (n, (2 * context + 1) * features): each row among its neighbours, repeating a stretch's ends."""
        if context:
            bounds = self._bounds.index_select(0, index)
            index = (index[:, None] + torch.arange(-context, context + 1)).clamp(bounds[:, :1], bounds[:, 1:])
        return self.values.index_select(0, index.flatten().to(self.values.device)).view(len(index), -1)

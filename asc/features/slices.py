"""The slices of many recordings, held as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

Place = tuple[float, float, int, int]  # of a window: its onset, seconds, channels and slices
Layout = Sequence[Place]  # of a recording


class Window(NamedTuple):
    """The slices of a recording, or of one window of a long one."""

    onset: float  # seconds from the recording's start
    seconds: float
    values: Tensor  # (channels, slices, features)

    @property
    def place(self) -> Place:
        channels, length, _ = self.values.shape
        return self.onset, self.seconds, channels, length


@dataclass(frozen=True)
class Slices:
    """Rows are grouped in stretches. A stretch is one channel of one window, and context never leaves it.

    `values` may be on any device. What describes them stays on the CPU.
    """

    values: Tensor  # (slices, features)
    lengths: Tensor  # (stretches,) rows in each
    owners: Tensor  # (stretches,) the recording that each belongs to
    onsets: Tensor  # (stretches,) seconds from the recording's start
    seconds: Tensor  # (recordings,) their durations
    slice_seconds: float

    @classmethod
    def of(cls, recordings: Sequence[Sequence[Window]], slice_seconds: float) -> "Slices":
        values = torch.cat([window.values.flatten(0, 1) for windows in recordings for window in windows])
        return cls.laid_out(values, [[window.place for window in windows] for windows in recordings], slice_seconds)

    @classmethod
    def laid_out(cls, values: Tensor, layouts: Sequence[Layout], slice_seconds: float) -> "Slices":
        onsets, seconds, channels, lengths = np.array([place for layout in layouts for place in layout], float).T
        owners = np.repeat(np.arange(len(layouts)), list(map(len, layouts)))

        def by_stretch(column: np.ndarray) -> Tensor:
            return torch.from_numpy(column.repeat(channels.astype(int)))

        durations = torch.from_numpy(np.bincount(owners, seconds))
        return cls(values, by_stretch(lengths).long(), by_stretch(owners), by_stretch(onsets), durations, slice_seconds)

    def between(self, first: int, stop: int) -> "Slices":
        """Those of a range of the recordings, without a copy."""
        start, end = torch.searchsorted(self.owners, torch.tensor([first, stop])).tolist()
        values = self.values[int(self.lengths[:start].sum()) : int(self.lengths[:end].sum())]
        lengths, owners, onsets = self.lengths[start:end], self.owners[start:end] - first, self.onsets[start:end]
        return Slices(values, lengths, owners, onsets, self.seconds[first:stop], self.slice_seconds)

    @property
    def has_stereo(self) -> bool:
        """Whether any window gave two stretches."""
        return bool(((self.owners.diff() == 0) & (self.onsets.diff() == 0)).any())

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def recording(self) -> Tensor:
        """(slices,) the recording that each row belongs to."""
        return self.owners.repeat_interleave(self.lengths)

    @cached_property
    def times(self) -> Tensor:
        """(slices,) each row's start, in seconds from its recording's start."""
        position = (torch.arange(len(self)) - self._bounds[:, 0].cpu()).double()
        return self.onsets.repeat_interleave(self.lengths) + position * self.slice_seconds

    @property
    def centres(self) -> Tensor:
        return self.times + self.slice_seconds / 2

    @cached_property
    def _bounds(self) -> Tensor:
        ends = self.lengths.cumsum(0)
        bounds = torch.stack([ends - self.lengths, ends - 1], dim=1)
        return bounds.repeat_interleave(self.lengths, dim=0).to(self.values.device)

    def rows(self, index: Tensor, context: int = 0) -> Tensor:
        """(n,) -> (n, (2 * context + 1) * features): each row among its neighbours, repeating a stretch's ends."""
        index = index.to(self.values.device)
        if context:
            bounds = self._bounds.index_select(0, index)
            shifts = torch.arange(-context, context + 1, device=index.device)
            index = (index[:, None] + shifts).clamp(bounds[:, :1], bounds[:, 1:])
        return self.values.index_select(0, index.flatten()).view(len(index), -1)

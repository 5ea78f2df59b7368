"""The slices of many recordings, as the rows of one matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from asc.features.mapped import scattered_reads
from asc.features.pauses import filled, spread
from asc.features.spectral import count_slices
from asc.iterables import batched
from asc.windows import Sound, Window, audible

CHUNK_ROWS = 2048
CHUNK_WHOLE_ROWS = 512
CHUNK_VALUES = 1 << 21  # rows with a wide context come in smaller chunks


class Extent(NamedTuple):
    """A window's place in its recording, and its rows."""

    onset: float
    seconds: float
    channels: int
    slices: int  # of its sound
    sound: Sound = Sound(1.0)


Layout = Sequence[Extent]  # of a recording


@dataclass(frozen=True)
class Slices:
    """Rows are ordered by recording, window, channel and time. `values` may be memory-mapped, or on a GPU."""

    values: Tensor  # (slices, features)
    layouts: Sequence[Layout]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def counts(self) -> Tensor:
        """(recordings,) the number of rows of each."""
        return torch.tensor([sum(window.channels * window.slices for window in layout) for layout in self.layouts])

    def between(self, first: int, stop: int) -> "Slices":
        """Those of a range of the recordings, without a copy."""
        return Slices(self.values[self._starts[first] : self._starts[stop]], self.layouts[first:stop])

    def batches(self) -> list[range]:
        """Ranges of whole recordings, of about a chunk of rows each."""
        found = batched(range(len(self.layouts)), self.counts.tolist().__getitem__, CHUNK_ROWS)
        return [range(each[0], each[-1] + 1) for each in found]

    def rows(self, index: Tensor, context: int = 0) -> Tensor:
        """(n,) -> (n, (2 * context + 1) * features): each row among its neighbours, repeating its window's ends."""
        with scattered_reads():
            return self._rows(index, context)

    def _rows(self, index: Tensor, context: int) -> Tensor:
        index = index.to(self.values.device)
        if context:
            bounds = self._bounds.index_select(0, index)
            shifts = torch.arange(-context, context + 1, device=index.device)
            index = (index[:, None] + shifts).clamp(bounds[:, :1], bounds[:, 1:])
        return self.values.index_select(0, index.flatten()).view(len(index), -1)

    def map(self, function: Callable[[Tensor], Tensor], context: int = 0) -> Tensor:
        """Apply a function to all rows, a chunk at a time."""
        size = max(1, min(CHUNK_ROWS, CHUNK_VALUES // ((2 * context + 1) * self.values.shape[1])))
        for start in range(0, len(self), size):
            part = function(self._rows(torch.arange(start, min(start + size, len(self))), context))
            if not start:  # a list of the parts would fragment the heap
                result = part.new_empty(len(self), *part.shape[1:])
            result[start : start + size] = part
        return result

    def map_whole(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """Like `map`, for a function of whole windows: (windows, slices, features) -> (windows, slices, size)."""
        lengths = (window.slices for layout in self.layouts for window in layout for _ in range(window.channels))
        results: list[Tensor] = []
        stop = 0
        for length, same in groupby(lengths):
            start, stop = stop, stop + sum(same)
            windows = self.values[start:stop].unflatten(0, (-1, length))
            results += (function(chunk).flatten(0, 1) for chunk in windows.split(max(1, CHUNK_WHOLE_ROWS // length)))
        return torch.cat(results)

    @property
    def audible(self) -> Tensor:
        """(slices,) whether each row's window counts in its recording."""
        marks = [mark for layout in self.layouts for mark in audible([window.sound for window in layout])]
        sizes = [window.channels * window.slices for layout in self.layouts for window in layout]
        return torch.tensor(marks).repeat_interleave(torch.tensor(sizes))

    def windows(self, scores: Tensor, slice_seconds: float) -> Iterator[list[Window]]:
        """(slices, classes) -> each recording's windows, as a model gives them in the window loop."""
        stop = 0
        for layout in self.layouts:
            windows = []
            for onset, seconds, channels, length, sound in layout:
                start, stop = stop, stop + channels * length
                own = scores[start:stop].view(channels, length, -1)
                if sound.spans:
                    own = filled(*spread(own, sound, slice_seconds, count_slices(seconds, slice_seconds)))
                windows.append(Window(onset, seconds, own.numpy(), sound))
            yield windows

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *self.counts.cumsum(0).tolist()]

    @cached_property
    def _bounds(self) -> Tensor:
        """(slices, 2) the first and the last row of each row's channel and window."""
        channels, lengths = torch.tensor([window[2:4] for layout in self.layouts for window in layout]).T
        lengths = lengths.repeat_interleave(channels)
        ends = lengths.cumsum(0)
        return torch.stack([ends - lengths, ends - 1], dim=1).repeat_interleave(lengths, dim=0).to(self.values.device)

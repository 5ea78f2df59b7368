"""Sound in consecutive blocks, cut into windows as it comes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

BLOCK_VALUES = 1 << 20  # over all channels: a 10 s stereo clip is one block, and is never copied


@dataclass(frozen=True)
class Stream:
    """Consecutive float32 blocks, (channels, samples) each, to be read once."""

    rate: float
    blocks: Iterator[np.ndarray]
    seconds: float | None = None  # of the whole file, as its header states or FFmpeg estimates
    notes: list[str] = field(default_factory=list)  # the warnings about the file, complete after the last block

    def whole(self) -> np.ndarray:
        return joined(list(self.blocks))

    def windows(self, seconds: float, whole_up_to: float) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (onset in seconds, samples). A remainder of up to half a window joins the window before it."""
        held: list[np.ndarray] = []
        start, stop = 0, 0
        number = count(1)
        enough = round(max(whole_up_to, 1.5 * seconds) * self.rate)
        for block in self.blocks:
            held.append(block)
            stop += block.shape[1]
            while stop > enough:
                # Every boundary is rounded from the stream's start, so times do not drift.
                end = max(start + 1, round(next(number) * seconds * self.rate))
                window, rest = np.split(joined(held), [end - start], axis=1)
                yield start / self.rate, window
                held, start, enough = [rest], end, end + round(1.5 * seconds * self.rate)
        yield start / self.rate, joined(held)

    def overlapping(self, seconds: float, hop_seconds: float) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (onset in seconds, samples) every hop of a sample or more. The last window takes what is left."""
        held: list[np.ndarray] = []
        start, stop = 0, 0
        number = count(1)
        size, enough = round(seconds * self.rate), round((seconds + hop_seconds / 2) * self.rate)
        for block in self.blocks:
            held.append(block)
            stop += block.shape[1]
            while stop - start > enough:
                samples = joined(held)
                yield start / self.rate, samples[:, :size]
                following = round(next(number) * hop_seconds * self.rate)
                held, start = [samples[:, following - start :]], following
        yield start / self.rate, joined(held)


def joined(blocks: list[np.ndarray]) -> np.ndarray:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)


def sample_range(rate: int, onset: float, offset: float | None) -> tuple[int, int]:
    start = round(onset * rate)
    return start, 1 << 62 if offset is None else max(start + 1, round(offset * rate))

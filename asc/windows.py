"""The window loop: streams recordings through a function, batched across files and in bounded memory.

The feature store, and every command that uses a model, read it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from asc.errors import UserError
from asc.iterables import batched

BATCH_SAMPLES = 1 << 20  # more would leave the processor's cache
LEAST_SAMPLES = 1 << 13  # a shorter clip counts as this, because the CQT pads each by seconds
CALL_SECONDS = 30  # of sound: a call of a classifier has a fixed cost, and longer ones leave threads idle
QUIET = 1e-4  # of the level's power: what lies 40 dB below it is silence
HISS = 10 ** (-25 / 10)  # and a steady sound 25 dB below it
SILENCE_DB = -80.0  # relative to full scale. Noise of one bit in sixteen has -90


class Audio(NamedTuple):
    """The sound of one window. A spectrogram has bands for channels and frames for samples."""

    onset: float  # seconds from the recording's start
    samples: np.ndarray  # (channels, samples)
    rate: float


class AudioBatch(NamedTuple):
    samples: Any  # (windows, channels, samples), as an array or a tensor
    rate: float


class Sound(NamedTuple):
    """What a window holds. Powers are mean squares, where full scale is 1."""

    peak: float  # the power of its loudest frame, and where it was cleaned, of the loudest but for a click
    level: float | None = None  # the same, several clicks aside. None if the window was not cleaned
    spans: Sequence[Sequence[float]] = ()  # the seconds that were kept, each from and to. Empty if nothing was cut
    steady: bool = False  # like hiss or hum


class Window(NamedTuple):
    """What a function gave for one window."""

    onset: float
    seconds: float
    values: Any  # usually (channels, slices, size)
    sound: Sound = Sound(1.0)

    def count_sounding(self, slice_seconds: float) -> float:
        """How many slices its sound fills."""
        spans = self.sound.spans
        return sum(stop - start for start, stop in spans) / slice_seconds if spans else self.values.shape[1]

    def slice_onsets(self, slice_seconds: float) -> np.ndarray:
        return self.onset + np.arange(self.values.shape[1]) * slice_seconds


class Overlap(NamedTuple):
    """Windows that overlap, so that every moment is heard with what comes before and after it."""

    seconds: float  # of a window
    hop: float  # from one to the next

    def trimmed(self, windows: Iterable[Window], slice_seconds: float) -> Iterator[Window]:
        """One recording's windows of (channels, slices, size) values, each cut to the time that is nearest to it."""
        margin, hop = (round(each / slice_seconds) for each in ((self.seconds - self.hop) / 2, self.hop))
        for number, (window, following) in enumerate(pairwise(chain(windows, [None]))):
            assert window
            start, stop = margin * bool(number), following and margin + hop
            onset = (number * hop + start) * slice_seconds
            offset = (number * hop + stop) * slice_seconds if stop else window.onset + window.seconds
            yield Window(onset, offset - onset, window.values[:, start:stop], window.sound)


# For each batch, each window's values and its Sound.
BatchFunction = Callable[[Sequence[AudioBatch]], Iterable[Iterable[tuple[Any, Sound]]]]


def audible(sounds: Sequence[Sound]) -> list[bool]:
    """Which windows of a recording count. Each is cleaned alone, so one of faint noise would pass for loud."""
    loudest = max(sound.level or 0 for sound in sounds)
    return [sound.level is None or sound.level >= (HISS if sound.steady else QUIET) * loudest for sound in sounds]


def map_windows(
    function: BatchFunction, recordings: Iterable[Iterator[Audio]], map_: Callable[..., Iterator[Any]] = map
) -> Iterator[Iterator[Window]]:
    """Each recording's windows, to be read in order. Those of a bad recording raise its UserError.

    `map_` may be a parallel `map`. Short files are then decoded in parallel too.
    """
    opened = enumerate(map_(_opened, recordings))
    numbered = ((number, audio) for number, recording in opened for audio in recording)
    calls = batched(batched(numbered, _size, BATCH_SAMPLES), _seconds, CALL_SECONDS)
    results = chain.from_iterable(map_(partial(_apply, function), calls))
    return (_raising(own) for _, own in groupby(results, itemgetter(0)))


def _opened(recording: Iterator[Audio]) -> Iterator[Audio | UserError]:
    """Decodes the first window now. An error becomes the last item."""

    def windows() -> Iterator[Audio | UserError]:
        try:
            yield from recording
        except UserError as error:
            yield UserError(str(error))  # a new one, since a traceback holds on to the samples

    return chain([next(rest := windows())], rest)


def _size(item: tuple[int, Audio | UserError]) -> int:
    return max(LEAST_SAMPLES, item[1].samples.size if isinstance(item[1], Audio) else 0)


def _seconds(batch: list[tuple[int, Audio | UserError]]) -> float:
    return sum(audio.samples.shape[1] / audio.rate for _, audio in batch if isinstance(audio, Audio))


def _apply(function: BatchFunction, call: list[list[tuple[int, Audio | UserError]]]) -> list[tuple[int, Any]]:
    """Stack the windows of one shape and rate, and put the function's results in their places."""
    items: list[tuple[int, Any]] = []
    stacks = defaultdict(list)
    for part, batch in enumerate(call):
        for number, audio in batch:
            if isinstance(audio, Audio):
                stacks[part, audio.samples.shape, audio.rate].append(len(items))
            items.append((number, audio))
    batches = [AudioBatch(np.stack([items[i][1].samples for i in own]), rate) for (*_, rate), own in stacks.items()]
    results = chain.from_iterable(function(batches)) if batches else ()
    for index, (values, sound) in zip(chain(*stacks.values()), results, strict=True):
        number, (onset, samples, rate) = items[index]
        items[index] = number, Window(onset, samples.shape[1] / rate, values, sound)
    return items


def _raising(results: Iterable[tuple[int, Window | UserError]]) -> Iterator[Window]:
    for _, window in results:
        if isinstance(window, UserError):
            raise window
        yield window

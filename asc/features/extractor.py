"""The one path from a file or a waveform to slices, shared by training and prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from asc.audio import BLOCK_VALUES, SPECTROGRAM_SUFFIX, Stream, check_stretch, open_audio, resample
from asc.errors import UserError, check_choice, check_range
from asc.features.front_end import FrontEnd, front_end_from
from asc.features.slices import Window

WHOLE_UP_TO_SECONDS = 60
WINDOW_SECONDS = 30
MOST_BANDS = 16_385
LARGEST_MAGNITUDE = 1e30  # sums of them must stay finite in float32


@dataclass(frozen=True)
class Extractor:
    front_end: FrontEnd
    channels: str = "mono"  # mono averages all channels; stereo takes the first two as two examples
    frame_seconds: float | None = None  # set for .npy spectrograms, and then audio is refused

    def __post_init__(self) -> None:
        check_choice("data.channels", self.channels, ("mono", "stereo"))
        if self.frame_seconds is not None:
            check_range("data.frame_seconds", self.frame_seconds, 0.0001, 60)

    def open(self, path: Path, onset: float = 0.0, offset: float | None = None) -> Stream:
        """Stream a file's samples, or a spectrogram's frames with its bands in place of channels."""
        is_spectrogram = path.suffix.lower() == SPECTROGRAM_SUFFIX
        if self.frame_seconds is None:
            if is_spectrogram:
                raise UserError(f"{path}: a spectrogram, which needs a model trained with data.frame_seconds=...")
            return open_audio(path, onset, offset)
        if not is_spectrogram:
            raise UserError(f"{path}: audio, but with data.frame_seconds a model takes only .npy spectrograms")
        return open_spectrogram(path, self.frame_seconds, onset, offset)

    def windows(self, stream: Stream) -> Iterator[Window]:
        for onset, samples in self.cut(stream):
            yield self.window(onset, samples, stream.rate)

    def cut(self, stream: Stream) -> Iterator[tuple[float, np.ndarray]]:
        """A recording of up to a minute is one window. A longer one is cut, and each window stands alone."""
        slice_seconds = self.front_end.slice_seconds
        seconds = max(1, round(WINDOW_SECONDS / slice_seconds)) * slice_seconds
        return self.mixed(stream).windows(seconds, WHOLE_UP_TO_SECONDS)

    def mixed(self, stream: Stream) -> Stream:
        """Mixing block by block keeps a window small, however many channels the file has."""
        return stream if self.frame_seconds is not None else Stream(stream.rate, map(self._mix, stream.blocks))

    def _mix(self, samples: np.ndarray) -> np.ndarray:
        if self.channels == "stereo" or len(samples) == 1:
            return samples[:2]
        # Channels are added one by one: NumPy reduces an interleaved axis ten times more slowly.
        total = samples[0] + samples[1]
        for channel in samples[2:]:
            total += channel
        total /= len(samples)
        return total[None]

    def window(self, onset: float, samples: np.ndarray, rate: float) -> Window:
        return Window(onset, samples.shape[1] / rate, self.slices(samples, rate))

    def slices(self, samples: np.ndarray, rate: float) -> torch.Tensor:
        """One window of a stream, (channels, samples) -> (examples, slices, features)."""
        if self.frame_seconds is not None:
            return self.front_end.from_spectrogram(torch.tensor(samples), self.frame_seconds)[None]
        return torch.stack([self.front_end(example) for example in self.waveforms(samples, rate)])

    def waveforms(self, samples: np.ndarray, rate: float) -> torch.Tensor:
        """What the front end hears, (examples, samples): mixed, resampled and scaled."""
        examples = np.require(resample(self._mix(samples), rate, self.front_end.sample_rate), requirements=["C", "W"])
        if examples.shape[1] == 0:
            return torch.zeros(len(examples), 1)
        if self.front_end.normalise:
            peak = np.maximum(examples.max(1, keepdims=True), -examples.min(1, keepdims=True))
            examples = examples / np.where(peak > 0, peak, 1)  # not in place: the samples may be the caller's
        return torch.from_numpy(examples)

    def describe(self) -> dict[str, Any]:
        return {**self.front_end.describe(), "channels": self.channels, "frame_seconds": self.frame_seconds}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Extractor":
        return cls(front_end_from(description), description["channels"], description["frame_seconds"])


def open_spectrogram(path: Path, frame_seconds: float, onset: float, offset: float | None) -> Stream:
    def mapped() -> np.ndarray:
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise UserError(f"{path}: not readable as a NumPy array of numbers ({error}); save it again") from error

    check_spectrogram(path, array := mapped())
    bands, frames = array.shape
    check_stretch(path, onset, offset and offset - frame_seconds, frames * frame_seconds)
    start = min(round(onset / frame_seconds), frames - 1)
    stop = frames if offset is None else min(frames, max(start + 1, round(offset / frame_seconds)))
    step = BLOCK_VALUES // bands
    # Each block maps the file anew, or every page that was read would stay in memory.
    blocks = (magnitudes(path, mapped()[:, first : min(first + step, stop)]) for first in range(start, stop, step))
    return Stream(1 / frame_seconds, blocks)


def check_spectrogram(name: object, array: np.ndarray) -> None:
    if array.ndim != 2 or array.dtype.kind not in "fiu" or array.size == 0 or len(array) > MOST_BANDS:
        raise UserError(
            f"{name}: holds {array.dtype} of shape {array.shape}; save real magnitudes, bands x frames, "
            f"with up to {MOST_BANDS} bands"
        )


def magnitudes(name: object, array: np.ndarray) -> np.ndarray:
    if not (array.min() >= 0 and float(array.max()) <= LARGEST_MAGNITUDE):
        raise UserError(f"{name}: holds negative, infinite or NaN values; save magnitudes, not decibels")
    return np.array(array, dtype=np.float32)

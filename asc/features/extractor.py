"""The one path from a file or a waveform to slices, shared by training and prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from asc.audio import SPECTROGRAM_SUFFIX, Stream, open_audio, resample
from asc.errors import UserError, check_choice, check_range
from asc.features.front_end import FrontEnd, front_end_from
from asc.features.slices import Window

WHOLE_UP_TO_SECONDS = 60
WINDOW_SECONDS = 30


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
        """A recording of up to a minute is one window. A longer one is cut, and each window stands alone."""
        slice_seconds = self.front_end.slice_seconds
        seconds = max(1, round(WINDOW_SECONDS / slice_seconds)) * slice_seconds
        for onset, samples in stream.windows(seconds, WHOLE_UP_TO_SECONDS):
            yield Window(onset, samples.shape[1] / stream.rate, self.slices(samples, stream.rate))

    def slices(self, samples: np.ndarray, rate: float) -> torch.Tensor:
        """One window of a stream, (channels, samples) -> (examples, slices, features)."""
        if self.frame_seconds is not None:
            return self.front_end.from_spectrogram(torch.tensor(samples), self.frame_seconds)[None]
        return torch.stack([self.front_end(example) for example in self.waveforms(samples, rate)])

    def waveforms(self, samples: np.ndarray, rate: float) -> torch.Tensor:
        """What the front end hears, (examples, samples): mixed, resampled and scaled."""
        # Channels are added one by one: NumPy reduces an interleaved axis ten times more slowly.
        mixed = samples[:2] if self.channels == "stereo" else (sum(samples[1:], samples[0]) / len(samples))[None]
        examples = torch.from_numpy(np.array(resample(mixed, rate, self.front_end.sample_rate), order="C"))
        if examples.shape[1] == 0:
            return torch.zeros(len(examples), 1)
        if self.front_end.normalise:
            peak = torch.maximum(examples.amax(1, keepdim=True), -examples.amin(1, keepdim=True))
            examples /= torch.where(peak > 0, peak, 1)
        return examples

    def describe(self) -> dict[str, Any]:
        return {**self.front_end.describe(), "channels": self.channels, "frame_seconds": self.frame_seconds}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Extractor":
        return cls(front_end_from(description), description["channels"], description["frame_seconds"])


def open_spectrogram(path: Path, frame_seconds: float, onset: float, offset: float | None) -> Stream:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise UserError(f"{path}: not readable as a NumPy array of numbers ({error})") from error
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise UserError(f"{path}: holds {array.dtype} of shape {array.shape}; save real magnitudes, bands x frames")
    last = None if offset is None else round(offset / frame_seconds)
    magnitudes = np.array(array[:, round(onset / frame_seconds) : last], dtype=np.float32)
    if magnitudes.size == 0:
        raise UserError(f"{path}: holds no frames from {onset:g} s on")
    if not (magnitudes.min() >= 0 and magnitudes.max() < np.inf):
        raise UserError(f"{path}: holds negative, infinite or NaN values; save magnitudes, not decibels")
    return Stream(1 / frame_seconds, iter([magnitudes]))

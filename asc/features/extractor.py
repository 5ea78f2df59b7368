"""The one path from a file or a waveform to slices, shared by training and prediction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from asc.audio import SPECTROGRAM_SUFFIX, Stream, open_audio, resample
from asc.errors import UserError, check_choice, check_range
from asc.features.front_end import FrontEnd, front_end_from
from asc.features.slices import Window
from asc.spectrograms import open_spectrogram

WHOLE_UP_TO_SECONDS = 60
WINDOW_SECONDS = 30
BATCH_SAMPLES = 1 << 20  # more would leave the processor's cache
CPU = torch.device("cpu")


class Excerpt(NamedTuple):
    """The sound of one window."""

    onset: float  # seconds
    samples: np.ndarray  # (channels, samples), or a spectrogram's (bands, frames)
    rate: float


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
        for excerpt in self.cut(stream):
            yield from self.transform([excerpt])

    def cut(self, stream: Stream) -> Iterator[Excerpt]:
        """A recording of up to a minute is one window. A longer one is cut, and each window stands alone."""
        slice_seconds = self.front_end.slice_seconds
        seconds = max(1, round(WINDOW_SECONDS / slice_seconds)) * slice_seconds
        return (Excerpt(*each, stream.rate) for each in self.mixed(stream).windows(seconds, WHOLE_UP_TO_SECONDS))

    def mixed(self, stream: Stream) -> Stream:
        """Mixing block by block keeps a window small, however many channels the file has."""
        return stream if self.frame_seconds is not None else replace(stream, blocks=map(self._mix, stream.blocks))

    def _mix(self, samples: np.ndarray) -> np.ndarray:
        if self.channels == "stereo" or len(samples) == 1:
            return samples[:2]
        # Channels are added one by one: NumPy reduces an interleaved axis ten times more slowly.
        total = samples[0] + samples[1]
        for channel in samples[2:]:
            total += channel
        total /= len(samples)
        return total[None]

    def transform(self, excerpts: Sequence[Excerpt], device: torch.device = CPU) -> list[Window]:
        """The windows of mixed excerpts, on the CPU. Those of one shape and rate share a call of the front end."""
        alike = defaultdict(list)
        for number, (_, samples, rate) in enumerate(excerpts):
            alike[samples.shape, rate].append(number)
        windows = {}
        for ((_, length), rate), numbers in alike.items():
            samples = np.stack([excerpts[number].samples for number in numbers])
            for number, values in zip(numbers, self._slices(samples, rate, device).cpu(), strict=True):
                windows[number] = Window(excerpts[number].onset, length / rate, values)
        return [windows[number] for number in range(len(excerpts))]

    def _slices(self, samples: np.ndarray, rate: float, device: torch.device) -> torch.Tensor:
        """(windows, channels, samples), which it may overwrite -> (windows, examples, slices, features)."""
        if self.frame_seconds is not None:
            return self.front_end.from_spectrogram(torch.from_numpy(samples).to(device), self.frame_seconds)[:, None]
        examples = np.ascontiguousarray(
            resample(samples.reshape(-1, samples.shape[2]), rate, self.front_end.sample_rate)
        )
        if examples.shape[1] == 0:
            examples = np.zeros((len(examples), 1), np.float32)
        if self.front_end.normalise:
            peak = np.maximum(examples.max(1, keepdims=True), -examples.min(1, keepdims=True))
            examples /= np.where(peak > 0, peak, 1)
        return self.front_end(torch.from_numpy(examples).to(device)).unflatten(0, samples.shape[:2])

    def describe(self) -> dict[str, Any]:
        return {**self.front_end.describe(), "channels": self.channels, "frame_seconds": self.frame_seconds}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Extractor":
        return cls(front_end_from(description), description["channels"], description["frame_seconds"])

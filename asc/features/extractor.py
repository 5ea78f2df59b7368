"""From a recording to windows of sound, and from those to slices. Training and prediction share it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import torch
from torch import Tensor

from asc.audio import SPECTROGRAM_SUFFIX, Stream, open_audio, resample
from asc.errors import UserError
from asc.features.front_end import FrontEnd, front_end_from
from asc.settings import Settings, between, one_of, optional
from asc.spectrograms import open_spectrogram
from asc.windows import Audio, AudioBatch

WHOLE_UP_TO_SECONDS = 60
WINDOW_SECONDS = 30
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Extractor(Settings):
    """A front end with all that comes before it: mixing the channels, resampling and scaling the level."""

    key_prefix = "data."

    front_end: FrontEnd
    channels: Annotated[str, one_of("mono", "stereo")] = "mono"  # the mean of all, or the first two as two examples
    frame_seconds: Annotated[float | None, optional(between(0.0001, 60))] = None  # of .npy spectrograms

    def __call__(self, batch: AudioBatch, device: torch.device | None = None) -> Tensor:
        """(windows, channels, samples) -> (windows, 1 or 2 channels, slices, features)."""
        samples = torch.as_tensor(batch.samples)
        device = device or samples.device
        if self.frame_seconds is not None:
            return self.front_end.from_spectrogram(samples.to(device), self.frame_seconds)[:, None]
        waveforms = self._mix(samples).flatten(0, 1)
        if batch.rate != self.front_end.sample_rate:
            waveforms = torch.from_numpy(resample(waveforms.numpy(force=True), batch.rate, self.front_end.sample_rate))
        waveforms = (waveforms if waveforms.shape[1] else waveforms.new_zeros(len(waveforms), 1)).contiguous()
        if self.front_end.normalise:
            peak = waveforms.amax(1, keepdim=True).maximum(-waveforms.amin(1, keepdim=True))
            waveforms = waveforms / torch.where(peak > 0, peak, 1)
        return self.front_end(waveforms.to(device)).unflatten(0, (len(samples), -1))

    def open(self, path: Path, onset: float = 0.0, offset: float | None = None) -> Stream:
        """Stream a file's samples, or a spectrogram's frames with its bands in place of channels."""
        is_spectrogram = path.suffix.lower() == SPECTROGRAM_SUFFIX
        if self.frame_seconds is None:
            if is_spectrogram:
                raise UserError(f"{path}: a spectrogram, which only a model with data.frame_seconds=... takes")
            return open_audio(path, onset, offset)
        if not is_spectrogram:
            raise UserError(f"{path}: audio, but with data.frame_seconds a model takes only .npy spectrograms")
        return open_spectrogram(path, self.frame_seconds, onset, offset)

    def cut(self, stream: Stream) -> Iterator[Audio]:
        """A recording of up to a minute is one window. A longer one is cut, and each window stands alone."""
        slice_seconds = self.front_end.slice_seconds
        seconds = max(1, round(WINDOW_SECONDS / slice_seconds)) * slice_seconds
        return (Audio(*each, stream.rate) for each in stream.windows(seconds, WHOLE_UP_TO_SECONDS))

    def mixed(self, stream: Stream) -> Stream:
        """Mixing block by block keeps a window small, however many channels the file has."""
        return stream if self.frame_seconds is not None else replace(stream, blocks=map(self._mix, stream.blocks))

    def _mix(self, samples: Any) -> Any:
        """(..., channels, samples), as an array or a tensor."""
        if self.channels == "stereo" or (count := samples.shape[-2]) == 1:
            return samples[..., :2, :]
        # Channels are added one by one: NumPy reduces an interleaved axis ten times more slowly.
        total = samples[..., :1, :] + samples[..., 1:2, :]
        for channel in range(2, count):
            total += samples[..., channel : channel + 1, :]
        total /= count
        return total

    def describe(self) -> dict[str, Any]:
        return {**self.front_end.describe(), "channels": self.channels, "frame_seconds": self.frame_seconds}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Extractor":
        return cls(front_end_from(description), description["channels"], description["frame_seconds"])

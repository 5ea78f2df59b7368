"""From a recording to windows of sound, and from those to slices. Training and prediction share it."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc.audio import SPECTROGRAM_SUFFIX, Stream, open_audio
from asc.errors import UserError
from asc.features.channels import mix
from asc.features.cleaning import Cleaning, resampled
from asc.features.front_end import FrontEnd, front_end_from
from asc.features.pauses import cut_out, sounding_runs
from asc.features.powers import frame_powers
from asc.iterables import index_by
from asc.settings import Settings, between, one_of, optional
from asc.spectrograms import open_spectrogram
from asc.windows import Audio, AudioBatch, Overlap, Sound, Window

WHOLE_UP_TO_SECONDS = 60
WINDOW_SECONDS = 30
CPU = torch.device("cpu")


class Prepared(NamedTuple):
    """A batch as a front end takes it. Cutting silence leaves windows of several lengths."""

    stacks: list[tuple[list[int], Tensor]]  # the numbers of some windows, and their (windows, channels, samples)
    sounds: list[Sound]


@dataclass(frozen=True)
class Extractor(Settings):
    """A front end with all that comes before it: mixing the channels, cleaning, resampling and scaling the level."""

    key_prefix = "data."

    front_end: FrontEnd
    channels: Annotated[str, one_of("mono", "stereo")] = "mono"  # the mean of all, or the first two as two examples
    frame_seconds: Annotated[float | None, optional(between(0.0001, 60))] = None  # of .npy spectrograms
    cleaning: Cleaning | None = None  # None is the papers' handling: every sample counts, and the level is the peak
    overlap: Overlap | None = None  # of a detector's windows

    @property
    def slowdown(self) -> int:
        return self.cleaning.slowdown if self.cleaning else 1

    @property
    def slice_seconds(self) -> float:
        return self.front_end.slice_seconds / self.slowdown

    @property
    def sample_rate(self) -> int:
        return self.front_end.sample_rate * self.slowdown

    @property
    def top(self) -> float:
        """The highest frequency that it hears, in Hz."""
        return (self.cleaning and self.cleaning.top) or self.sample_rate / 2

    @property
    def band(self) -> tuple[float, float]:
        return (self.cleaning and self.cleaning.bottom) or 0.0, self.top

    @property
    def follows_band(self) -> bool:
        """Whether its band is fitted to the training data."""
        return bool(self.cleaning) and self.frame_seconds is None

    @property
    def preparation(self) -> tuple[object, ...]:
        """Equal for extractors that `prepare` alike."""
        return self.channels, self.frame_seconds, self.cleaning, self.sample_rate, self.front_end.normalise

    def __call__(self, batch: AudioBatch, device: torch.device | None = None) -> list[tuple[Tensor, Sound]]:
        """For each window: the (1 or 2 channels, slices, features) of its sound, and where that lies."""
        return self.extract(self.prepare(batch), device or torch.as_tensor(batch.samples).device)

    def prepare(self, batch: AudioBatch) -> Prepared:
        samples, rate = torch.as_tensor(batch.samples), batch.rate
        if self.frame_seconds is None:
            samples = self._mix(samples).contiguous()
        sounds = self._find_sound(samples, rate)
        kept = [
            cut_out(window, [[round(edge * rate) for edge in span] for span in sound.spans]) if sound.spans else window
            for window, sound in zip(samples, sounds, strict=True)
        ]
        stacks = []
        for numbers in index_by(range(len(kept)), lambda number: kept[number].shape[1]).values():
            whole = len(numbers) == len(kept) and not sounds[0].spans
            stack = samples if whole else torch.stack([kept[number] for number in numbers])
            stacks.append((numbers, stack if self.frame_seconds else self._waveforms(stack, rate)))
        return Prepared(stacks, sounds)

    def extract(self, prepared: Prepared, device: torch.device) -> list[tuple[Tensor, Sound]]:
        slices: dict[int, Tensor] = {}
        for numbers, stack in prepared.stacks:
            if self.frame_seconds is None:
                values = self.front_end(stack.flatten(0, 1).to(device)).unflatten(0, stack.shape[:2])
            else:
                values = self.front_end.from_spectrogram(stack.to(device), self.frame_seconds)[:, None]
            slices.update(zip(numbers, values, strict=True))
        return [(slices[number], sound) for number, sound in enumerate(prepared.sounds)]

    def _find_sound(self, samples: Tensor, rate: float) -> list[Sound]:
        if self.frame_seconds is not None:  # a spectrogram's scale is unknown, so only its zeros are silence
            return [self._sound_of_frames(marks) for marks in (~samples.any(1)).numpy(force=True)]
        if self.cleaning:
            return self.cleaning.find_sound(samples, rate)
        return list(map(Sound, frame_powers(samples, Cleaning().frame_size(rate)).amax(1).tolist()))

    def _sound_of_frames(self, empty: np.ndarray) -> Sound:
        level = float(not empty.all())
        if not (self.cleaning and self.frame_seconds):
            return Sound(level)
        runs = sounding_runs(empty, np.zeros_like(empty), self.frame_seconds) if level and empty.any() else None
        return Sound(level, level, () if runs is None else (runs * self.frame_seconds).tolist())

    def _waveforms(self, samples: Tensor, rate: float) -> Tensor:
        if not (cleaning := self.cleaning):
            samples = resampled(samples, rate, self.sample_rate)
            if not self.front_end.normalise:
                return samples
            peak = samples.amax(2, keepdim=True).maximum(-samples.amin(2, keepdim=True))
            return samples / torch.where(peak > 0, peak, 1)
        return cleaning(samples, rate, self.sample_rate, self.front_end.normalise)

    def open(self, path: Path, onset: float = 0.0, offset: float | None = None) -> Stream:
        """Stream a file's samples, or a spectrogram's frames with its bands in place of channels."""
        is_spectrogram = path.suffix.lower() == SPECTROGRAM_SUFFIX
        if self.frame_seconds is None:
            if is_spectrogram:
                raise UserError(f"{path}: a spectrogram, which only a model with data.frame_seconds=... takes")
            return open_audio(path, onset, offset)
        if not is_spectrogram:
            raise UserError(f"{path}: audio, but with data.frame_seconds a model takes only .npy spectrograms")
        return open_spectrogram(path, self.frame_seconds, onset, offset, self.front_end.is_embedding)

    def cut(self, stream: Stream) -> Iterator[Audio]:
        """A recording of up to a minute is one window. A longer one is cut, and each window stands alone."""
        if self.overlap:
            return (Audio(*each, stream.rate) for each in stream.overlapping(*self.overlap))
        seconds = max(1, round(WINDOW_SECONDS / self.slice_seconds)) * self.slice_seconds
        return (Audio(*each, stream.rate) for each in stream.windows(seconds, WHOLE_UP_TO_SECONDS))

    def trimmed(self, windows: Iterable[Window], slice_seconds: float) -> Iterator[Window]:
        """The results for the windows of `cut`, with no moment in two."""
        return self.overlap.trimmed(windows, slice_seconds) if self.overlap else iter(windows)

    def mixed(self, stream: Stream) -> Stream:
        """Mixing block by block keeps a window small, however many channels the file has."""
        return stream if self.frame_seconds is not None else replace(stream, blocks=map(self._mix, stream.blocks))

    def _mix(self, samples: Any) -> Any:
        return samples[..., :2, :] if self.channels == "stereo" else mix(samples, align=bool(self.cleaning))

    def describe(self) -> dict[str, Any]:
        own: dict[str, Any] = {"channels": self.channels, "frame_seconds": self.frame_seconds}
        own |= {"overlap": list(self.overlap)} if self.overlap else {}
        return {**self.front_end.describe(), **own, "cleaning": self.cleaning and asdict(self.cleaning)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Extractor":
        cleaning = description["cleaning"] and Cleaning(**description["cleaning"])
        overlap = Overlap(*description["overlap"]) if "overlap" in description else None
        return cls(
            front_end_from(description), description["channels"], description["frame_seconds"], cleaning, overlap
        )

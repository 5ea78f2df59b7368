"""The one door for audio: decoding in blocks, cutting into windows, resampling."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asc.errors import UserError

CONTAINER_SUFFIXES = frozenset({".m4a", ".mp4", ".aac", ".mov", ".3gp", ".webm", ".mka", ".mkv"})
AUDIO_SUFFIXES = CONTAINER_SUFFIXES | {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"),
    *(".aif", ".aiff", ".aifc", ".au", ".snd", ".caf"),
}
SPECTROGRAM_SUFFIX = ".npy"
BLOCK_SAMPLES = 1 << 19


@dataclass(frozen=True)
class Stream:
    """Consecutive float32 blocks, (channels, samples) each, to be read once."""

    rate: float
    blocks: Iterator[np.ndarray]

    def whole(self) -> np.ndarray:
        return np.concatenate(list(self.blocks), axis=1)

    def windows(self, seconds: float, whole_up_to: float) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (onset in seconds, samples). A remainder under half a window joins the window before it."""
        held: list[np.ndarray] = []
        start, stop = 0, 0
        number = count(1)
        enough = round(whole_up_to * self.rate)
        for block in self.blocks:
            held.append(block)
            stop += block.shape[1]
            while stop > enough:
                # Every boundary is rounded from the stream's start, so times do not drift.
                end = round(next(number) * seconds * self.rate)
                window, rest = np.split(_joined(held), [end - start], axis=1)
                yield start / self.rate, window
                held, start, enough = [rest], end, end + round(1.5 * seconds * self.rate)
        yield start / self.rate, _joined(held)


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)


def is_recording(path: Path) -> bool:
    """Whether a file found in a folder is meant as a recording, by its name alone."""
    suffix = path.suffix.lower()
    return not path.name.startswith(".") and (suffix in AUDIO_SUFFIXES or suffix == SPECTROGRAM_SUFFIX)


def open_audio(path: Path, onset: float = 0.0, offset: float | None = None) -> Stream:
    """Stream a file from `onset` to `offset` seconds. A fault raises a UserError that starts with the path."""
    try:
        file = soundfile.SoundFile(path)
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: not readable as audio ({error.error_string})") from error

    def blocks() -> Iterator[np.ndarray]:
        with file:
            start = round(onset * file.samplerate)
            frames = -1 if offset is None else round(offset * file.samplerate) - start
            file.seek(start)
            for block in file.blocks(BLOCK_SAMPLES, frames=frames, dtype="float32", always_2d=True):
                yield block.T

    return Stream(file.samplerate, blocks())


def resample(waveform: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """Resample (channels, samples)."""
    return waveform if rate == new_rate else soxr.resample(waveform.T, rate, new_rate).T

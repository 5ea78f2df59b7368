"""What users hand to a model: files, folders, arrays and tensors."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import numpy as np
from torch import Tensor

from asc.audio import BLOCK_VALUES, SPECTROGRAM_SUFFIX, Stream, check_limits, check_samples
from asc.data.paths import find_recordings
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.files import typed_path
from asc.spectrograms import as_frames, check_spectrogram, checked_values

AudioInput = str | os.PathLike[str] | np.ndarray | Tensor


@dataclass(frozen=True)
class Source:
    """One recording. It may be opened any number of times."""

    name: str
    content: Path | np.ndarray
    rate: float | None = None  # of an array of samples

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    def open(self, extractor: Extractor) -> Stream:
        if isinstance(self.content, Path):
            return extractor.open(self.content)
        if extractor.frame_seconds is not None:
            if self.rate is not None:
                raise UserError(f"{self.name}: the model takes spectrograms, bands x frames, and no sample_rate")
            signed = extractor.front_end.is_embedding
            check_spectrogram(self.name, frames := as_frames(self.content, signed))
            return Stream(
                1 / extractor.frame_seconds, (checked_values(self.name, each, signed) for each in _blocks(frames))
            )
        return self._open_samples(self.content)

    def _open_samples(self, array: np.ndarray) -> Stream:
        if not isinstance(self.rate, Real):
            raise UserError(f"{self.name}: an array has no rate of its own; give sample_rate= in Hz")
        if array.ndim not in (1, 2) or array.size == 0:
            raise UserError(f"{self.name}: has shape {array.shape}; give (samples,) or (channels, samples)")
        # 64-bit integers come from Python's own, whose full scale nobody knows.
        if not (array.dtype.kind == "f" or (array.dtype.kind in "iu" and array.itemsize <= 4)):
            raise UserError(f"{self.name}: holds {array.dtype}; give floats, or integers of up to 32 bits")
        array = np.atleast_2d(array)
        array = array.T if len(array) > array.shape[1] else array
        check_limits(self.name, self.rate, len(array))
        return Stream(float(self.rate), (_as_floats(check_samples(self.name, part)) for part in _blocks(array)))


def _blocks(array: np.ndarray) -> list[np.ndarray]:
    step = BLOCK_VALUES // len(array)
    return [array[:, start : start + step] for start in range(0, array.shape[1], step)]


def _as_floats(samples: np.ndarray) -> np.ndarray:
    floats = samples.astype(np.float32)
    if samples.dtype.kind in "iu":
        floats /= 2 ** (8 * samples.itemsize - 1)
        floats -= samples.dtype.kind == "u"
    return floats


def is_one(audio: AudioInput | Iterable[AudioInput]) -> bool:
    """Whether this is a single recording, and not a folder or a list."""
    if isinstance(audio, str | os.PathLike):
        return not typed_path(audio).is_dir()
    return isinstance(audio, np.ndarray | Tensor)


def list_sources(
    audio: AudioInput | Iterable[AudioInput], sample_rate: float | None, extractor: Extractor
) -> list[Source]:
    """Every recording, in the order given. A folder stands for the recordings beneath it."""
    alone = isinstance(audio, str | os.PathLike | np.ndarray | Tensor) or not isinstance(audio, Iterable)
    sources = []
    for number, item in enumerate([audio] if alone else audio):  # type: ignore[arg-type]
        if isinstance(item, Tensor):
            item = (item.float() if item.is_floating_point() else item).numpy(force=True)
        if isinstance(item, np.ndarray):
            sources.append(Source("the array" if alone else f"array {number}", item, sample_rate))
        elif isinstance(item, str | os.PathLike):
            path = typed_path(item)
            sources += [Source(str(file), file) for file in (_files_in(path, extractor) if path.is_dir() else [path])]
        else:
            raise UserError(f"A {type(item).__name__} is not audio. Give a path, a NumPy array or a tensor.")
    return sources


def _files_in(folder: Path, extractor: Extractor) -> list[Path]:
    if not (files := list(find_recordings(folder).values())):
        raise UserError(f"{folder} holds no recordings. Name audio files, or a folder with some.")
    # People keep spectrograms beside their audio. If none suits the model, opening each says why.
    wants_audio = extractor.frame_seconds is None
    return [file for file in files if (file.suffix.lower() != SPECTROGRAM_SUFFIX) == wants_audio] or files

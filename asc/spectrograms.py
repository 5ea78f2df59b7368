"""Reading .npy spectrograms, which stand in for audio."""

from pathlib import Path

import numpy as np

from asc.audio import BLOCK_VALUES, Stream, check_stretch
from asc.errors import UserError

MOST_BANDS = 16_385
LARGEST_MAGNITUDE = 1e30  # sums of them must stay finite in float32
LARGEST_SIGNED = 1e12  # and so must the squares of these, which are not compressed


def open_spectrogram(
    path: Path, frame_seconds: float, onset: float, offset: float | None, signed: bool = False
) -> Stream:
    def mapped() -> np.ndarray:
        try:
            return as_frames(np.lib.format.open_memmap(path, mode="r"), signed)
        except (OSError, ValueError, EOFError) as error:
            raise UserError(f"{path}: not readable as a NumPy array of numbers ({error}); save it again") from error

    check_spectrogram(path, array := mapped())
    bands, frames = array.shape
    check_stretch(path, onset, offset and offset - frame_seconds, frames * frame_seconds)
    start = min(round(onset / frame_seconds), frames - 1)
    stop = frames if offset is None else min(frames, max(start + 1, round(offset / frame_seconds)))
    step = BLOCK_VALUES // bands
    # Each block maps the file anew, or every page that was read would stay in memory.
    blocks = (mapped()[:, first : min(first + step, stop)] for first in range(start, stop, step))
    return Stream(1 / frame_seconds, (checked_values(path, block, signed) for block in blocks))


def as_frames(array: np.ndarray, signed: bool) -> np.ndarray:
    """An embedding may be one vector for the whole clip."""
    return array[:, None] if signed and array.ndim == 1 else array


def check_spectrogram(name: object, array: np.ndarray) -> None:
    if array.ndim != 2 or array.dtype.kind not in "fiu" or array.size == 0 or len(array) > MOST_BANDS:
        raise UserError(
            f"{name}: holds {array.dtype} of shape {array.shape}; save real magnitudes, bands x frames, "
            f"with up to {MOST_BANDS} bands"
        )


def checked_values(name: object, array: np.ndarray, signed: bool) -> np.ndarray:
    lowest, highest = float(array.min()), float(array.max())
    if signed and not -LARGEST_SIGNED <= lowest <= highest <= LARGEST_SIGNED:
        raise UserError(f"{name}: holds infinite, NaN or huge values; save numbers within {LARGEST_SIGNED:g} of zero")
    if not (signed or (lowest >= 0 and highest <= LARGEST_MAGNITUDE)):
        raise UserError(
            f"{name}: holds negative, infinite or NaN values; save magnitudes, not decibels, "
            "or for embeddings train model=pretrained features=embeddings"
        )
    return np.array(array, dtype=np.float32)

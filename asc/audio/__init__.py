"""The one door for audio: which files are recordings, opening them, resampling."""

import os
from pathlib import Path

import numpy as np
import soxr

from asc.audio.checks import check_limits, check_samples, check_stretch
from asc.audio.reading import read
from asc.audio.recognition import is_recording
from asc.audio.stream import BLOCK_VALUES, Stream
from asc.audio.suffixes import AUDIO_SUFFIXES, SPECTROGRAM_SUFFIX
from asc.errors import UserError

__all__ = [
    "AUDIO_SUFFIXES",
    "BLOCK_VALUES",
    "SPECTROGRAM_SUFFIX",
    "Stream",
    "check_limits",
    "check_samples",
    "check_stretch",
    "is_recording",
    "open_audio",
    "resample",
]


def resample(waveform: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """Resample (channels, samples)."""
    return waveform if rate == new_rate else soxr.resample(waveform.T, rate, new_rate).T


def open_audio(path: Path, onset: float = 0.0, offset: float | None = None) -> Stream:
    """Stream a file from `onset` to `offset` seconds, at least one sample of it.

    A fault raises a UserError that starts with the path, here or when the blocks reach it.
    """
    if not path.is_file():
        raise UserError(f"{path}: {'not a file' if path.exists() else 'no such file'}; check the path")
    if not os.access(path, os.R_OK):
        raise UserError(f"{path}: may not be read; check its permissions")
    if path.stat().st_size == 0:
        raise UserError(f"{path}: an empty file; copy or export it again")
    return read(path, onset, offset)

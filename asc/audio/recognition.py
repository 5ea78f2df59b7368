"""Which files in a folder are meant as recordings."""

from pathlib import Path

from asc.audio.ffmpeg import has_audio
from asc.audio.parts import split
from asc.audio.suffixes import AUDIO_SUFFIXES, OTHER_SUFFIXES, SPECTROGRAM_SUFFIX


def is_recording(path: Path) -> bool:
    """Whether a file found in a folder is meant as a recording: by its suffix if that is known, else by its content."""
    suffix = path.suffix.lower()
    if path.name.startswith(".") or suffix in OTHER_SUFFIXES:
        return False
    return suffix in AUDIO_SUFFIXES or suffix == SPECTROGRAM_SUFFIX or _holds_audio(path)


def _holds_audio(path: Path) -> bool:
    try:
        return path.is_file() and has_audio(path, split(path, reach=0)[0])
    except OSError:
        return False

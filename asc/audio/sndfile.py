"""Decoding ordinary files with libsndfile, which is faster than FFmpeg."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from asc.audio.stream import BLOCK_VALUES

OGG_PAGE_SAMPLES = 1 << 18  # 255 long packets of Vorbis


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which drops an MP3's bit reservoir and damages the next block."""
        return False


def open_with_sndfile(path: Path) -> soundfile.SoundFile | None:
    """None for a file that is left to FFmpeg."""
    try:
        file = _ForwardFile(os.fsencode(path) if os.name == "posix" else path)
    except (soundfile.LibsndfileError, TypeError):  # soundfile asks for a rate if the name ends in .raw
        return None
    # It takes FFmpeg's float W64 for integers, and miscounts MP3 in WAV.
    misread = file.format == "W64" or (file.subtype.startswith("MPEG") and file.format != "MP3")
    # It misplaces the start of an Ogg file that was trimmed without decoding, and tells only its log.
    trimmed = file.format == "OGG" and re.search(r"nonsensical|Granule pos offset +: [1-9]", file.extra_info)
    # Surround sound in Ogg has the centre second, and it keeps that order. Elsewhere left and right come first.
    surround = file.format == "OGG" and file.channels > 2
    if misread or trimmed or surround or not 0 < file.frames < 1 << 62:
        file.close()
        return None
    return file


def read_blocks(file: soundfile.SoundFile, start: int, stop: int) -> Iterator[np.ndarray]:
    """Blocks of (channels, samples), which end early at the first that cannot be read whole."""
    step = BLOCK_VALUES // file.channels
    try:
        if start:
            # An MP3 frame borrows bits from those before it, and a seek into an Ogg file's last page lands beside.
            early = {"MP3": start - file.samplerate // 2, "OGG": min(start, file.frames - OGG_PAGE_SAMPLES)}
            place = max(0, early.get(file.format, start))
            file.seek(place)
            file.read(start - place, dtype="float32")
        for position in range(start, stop, step):
            wanted = min(step, stop - position)
            block = _read_floats(file, wanted)
            if len(block) < wanted:
                return
            yield block.T
    except soundfile.LibsndfileError:
        return


def _read_floats(file: soundfile.SoundFile, count: int) -> np.ndarray:
    if file.subtype == "PCM_16":  # the usual kind, which libsndfile converts five times more slowly than NumPy
        return file.read(count, dtype="int16", always_2d=True) * np.float32(2**-15)
    return file.read(count, dtype="float32", always_2d=True)

"""Decoding with libsndfile, and noticing the cut-off files that it would read in silence."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile

from asc.audio.checks import CUT_OFF, check_limits, check_samples, check_stretch, unreadable
from asc.audio.stream import BLOCK_VALUES, Stream, sample_range
from asc.errors import UserError

_SIZE_IN_LOG = r"^ *(?:{}) *: (\d+) \(should be (\d+)\)"


def open_with_sndfile(path: Path, onset: float, offset: float | None) -> Stream | None:
    """None for a file that does not state its length."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_ForwardFile(os.fsencode(path) if os.name == "posix" else path))
        except soundfile.LibsndfileError as error:
            raise unreadable(path, error.error_string) from error
        if _lacks_length(file, path):
            return None
        check_limits(path, file.samplerate, file.channels)
        if _ends_within_a_page(path) if file.format == "OGG" else _promises_more(file.extra_info):
            raise UserError(f"{path}: {CUT_OFF}")
        check_stretch(path, onset, offset, file.frames / file.samplerate)
        stack.pop_all()
    return Stream(file.samplerate, _read_blocks(file, path, onset, offset), file.frames / file.samplerate)


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which drops an MP3's bit reservoir and damages the next block."""
        return False


def _lacks_length(file: soundfile.SoundFile, path: Path) -> bool:
    """Whether the file was streamed without its length, so that libsndfile would stop at zero or at a guess."""
    if file.format != "MP3":
        return file.format in ("WAV", "WAVEX", "FLAC") and not 0 < file.frames < 1 << 62
    with path.open("rb") as stream:
        tag = stream.read(10)
        # The length follows any ID3 tag, whose size has seven bits a byte.
        stream.seek(10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag[:3] == b"ID3" else 0)
        return not re.search(b"Xing|Info", stream.read(64))


def _ends_within_a_page(path: Path) -> bool:
    """An Ogg file states no length, and whole voice messages often lack its end-of-stream mark."""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - (1 << 16)))
        _, mark, rest = stream.read().rpartition(b"OggS\0")
    page = mark + rest  # 26 bytes, the number of segments, their sizes, the segments
    return bool(mark) and (len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]))


def _promises_more(log: str) -> bool:
    """libsndfile reads what is there, and tells only its log that the header promised more."""
    # Where metadata has filled the log, or the format logs no more, the size of the whole file must do.
    whole = "RIFF|RIFX|FORM|riff|Riff size" if len(log) > 2000 else "riff|Riff size"
    for promised, found in re.findall(_SIZE_IN_LOG.format(f"data|SSND|Data Size|{whole}"), log, re.MULTILINE):
        # Programs that write to a pipe promise about 2 or 4 GB, and careless ones count a header twice.
        unknown = any(-(1 << 24) <= int(promised) - limit <= 1 << 12 for limit in (1 << 31, 1 << 32))
        if int(promised) > int(found) + 44 and not unknown:
            return True
    return False


def _read_blocks(file: soundfile.SoundFile, path: Path, onset: float, offset: float | None) -> Iterator[np.ndarray]:
    start, stop = sample_range(file.samplerate, onset, offset)
    start, stop = min(start, file.frames - 1), min(stop, file.frames)
    step = BLOCK_VALUES // file.channels
    with file:
        try:
            if start:
                # An MP3 frame borrows bits from those before it.
                lead = min(start, file.samplerate // 2) if file.format == "MP3" else 0
                file.seek(start - lead)
                file.read(lead, dtype="float32")
            for position in range(start, stop, step):
                wanted = min(step, stop - position)
                block = _read_floats(file, wanted)
                if len(block) < wanted:
                    raise UserError(f"{path}: {CUT_OFF}")
                yield (block if file.subtype.startswith("PCM") else check_samples(path, block)).T
        except soundfile.LibsndfileError as error:
            raise unreadable(path, error.error_string) from error


def _read_floats(file: soundfile.SoundFile, count: int) -> np.ndarray:
    if file.subtype == "PCM_16":  # the usual kind, which libsndfile converts five times more slowly than NumPy
        return file.read(count, dtype="int16", always_2d=True) * np.float32(2**-15)
    return file.read(count, dtype="float32", always_2d=True)

"""Digests of decoded samples, which a lossless copy shares whatever its format, bit depth, tags or name."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import xxhash

from asc.data.generated import in_threads
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.files import Identity, identity

MOST_VALUES = 1 << 22  # 95 s of mono at 44.1 kHz: a long file is known by its beginning, and need not be decoded whole
LEAST_VALUES = 256  # fewer could agree by chance


class SoundDigest:
    """Takes consecutive blocks of any size. Digital silence is alike in all files, so a leading one is left out."""

    def __init__(self) -> None:
        self._hashed = xxhash.xxh3_128()
        self._first: np.ndarray | None = None
        self._count = 0

    @property
    def is_full(self) -> bool:
        return self._count == MOST_VALUES

    def add(self, block: np.ndarray) -> None:
        """(channels, samples)."""
        if self.is_full:
            return
        if not self._count:
            self._first = block[:, :1].copy() if self._first is None else self._first
            sounding = (block != self._first).any(axis=0)
            block = block[:, sounding.argmax() if sounding.any() else len(sounding) :]
        values = block.T.ravel()[: MOST_VALUES - self._count]
        self._hashed.update(values.data)
        self._count += len(values)

    def digests(self) -> list[str]:
        """One, or none for silence."""
        return [self._hashed.hexdigest()] if self._count >= LEAST_VALUES else []


@lru_cache(maxsize=4096)  # the stretches of one file decode its beginning once
def sample_file(file: Identity, extractor: Extractor) -> tuple[list[str], list[str]]:
    """The digests that the file would give as a whole recording, and the reader's notes on the way."""
    sound, notes = SoundDigest(), []
    with suppress(UserError):  # a fault outside the stretches is no reason to refuse them
        stream = extractor.open(Path(file[0]))
        notes = stream.notes
        for block in extractor.mixed(stream).blocks:
            sound.add(block)
            if sound.is_full:
                break
    return sound.digests(), notes


def sound_digests(paths: Iterable[Path], extractor: Extractor) -> list[list[str]]:
    """Each file's, without the store."""
    return in_threads(lambda path: sample_file(identity(path), extractor)[0], paths)

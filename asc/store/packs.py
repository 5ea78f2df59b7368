"""The store's files. A pack holds some recordings' slices as float32, then its index as JSON, then a checksum."""

import json
import struct
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xxhash

from asc.code_version import PACKAGE, code_digest
from asc.files import Identity
from asc.windows import Window

FOOTER = struct.Struct("<QQ")  # the index's length and its checksum


class Damaged(Exception):
    """The pack is not as it was written, has an older form, or is gone."""


class Origin(NamedTuple):
    """What a recording's slices were made from."""

    file: Identity
    onset: float
    offset: float | None
    content: str  # the digest of the file's bytes
    sounds: list[str]  # the digests of its samples and, for a part of a file, of the whole file's
    notes: list[str]  # the reader's warnings about the file


class PackEntry(NamedTuple):
    origin: Origin
    start: int  # among the pack's values
    stop: int
    n_features: int
    layout: list[Any]  # for each window, the fields of its Extent


@cache
def source_digest(front_end: Path) -> str:
    """Stands for the code that decides what a pack holds. A plug-in's front end lies outside the package."""
    return code_digest(("audio", "spectrograms", "windows", "features", "store"), [front_end])


def write_windows(stream: BinaryIO, windows: Iterable[Window]) -> tuple[int, int, int, list[Any]]:
    """Append a recording's slices. Returns all of its entry but the origin."""
    start, layout = stream.tell() // 4, []
    for onset, seconds, values, sound in windows:
        stream.write(values.tobytes())
        layout.append((onset, seconds, values.shape[0], values.shape[1], sound))
    return start, stream.tell() // 4, values.shape[2], layout


def write_index(stream: BinaryIO, front_end: Path, entries: list[PackEntry]) -> None:
    """End a pack. `front_end` is that one's source file."""
    named = front_end.relative_to(PACKAGE) if front_end.is_relative_to(PACKAGE) else front_end  # in any installation
    stream.flush()
    checksum = _mapped(Path(stream.name), entries)[1] if entries else 0
    index = json.dumps([checksum, str(named), source_digest(front_end), entries]).encode()
    stream.write(index + FOOTER.pack(len(index), xxhash.xxh3_64_intdigest(index)))


def read_entries(path: Path) -> list[PackEntry]:
    return [PackEntry(Origin(tuple(file), *origin), *rest) for (file, *origin), *rest in _read_index(path)[3]]


def read_values(path: Path) -> np.ndarray:
    """All the pack's values, memory-mapped."""
    expected, *_, entries = _read_index(path)
    values, checksum = _mapped(path, entries)
    if checksum != expected:
        raise Damaged(path)
    return values


def is_of_this_code(path: Path) -> bool:
    _, front_end, source, _ = _read_index(path)
    return (PACKAGE / front_end).is_file() and source == source_digest(PACKAGE / front_end)


def _mapped(path: Path, entries: list) -> tuple[np.ndarray, int]:
    """The values, and their checksum."""
    try:
        values = np.asarray(np.memmap(path, np.float32, "r", shape=entries[-1][2]))
    except (FileNotFoundError, ValueError) as error:
        raise Damaged(path) from error
    return values, xxhash.xxh3_64_intdigest(values.data)


def _read_index(path: Path) -> list:
    """The values' checksum, the front end's source file, the digest of the code, and the entries."""
    try:
        with path.open("rb") as stream:
            end = stream.seek(max(0, path.stat().st_size - FOOTER.size))
            length, checksum = FOOTER.unpack(stream.read())
            stream.seek(end - length if length <= end else end)
            index = stream.read()[: -FOOTER.size]
    except (FileNotFoundError, struct.error) as error:
        raise Damaged(path) from error
    if checksum != xxhash.xxh3_64_intdigest(index):
        raise Damaged(path)
    return json.loads(index)

"""The cache's files. A pack holds the slices of some recordings: a checksum, a line of JSON, then float32 values."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash

from asc.files import Identity, atomic, code_digest, digest

if TYPE_CHECKING:  # `asc cache` reads packs without torch
    from asc.features.slices import Layout, Window

CHECKSUM_BYTES = 16
PACKAGE = Path(__file__).parents[1]


class Damaged(Exception):
    """The pack is not as it was written, has an older form, or is gone."""


class Origin(NamedTuple):
    """What a recording's slices were made from."""

    file: Identity
    onset: float
    offset: float | None
    content: str  # the digest of the file's bytes
    sounds: list[str]  # the digests of its samples and, for a stretch, of its file's
    notes: list[str]  # the reader's warnings about the file


class Entry(NamedTuple):
    origin: Origin
    start: int  # among the pack's values
    n_rows: int
    n_features: int
    layout: "Layout"


@cache
def source_digest(front_end: Path) -> str:
    """Stands for the code that decides what a pack holds. A plug-in's front end lies outside the package."""
    return code_digest(PACKAGE, ("audio", "spectrograms", "features"), [front_end])


def pack_path(folder: Path, keys: Sequence[object]) -> Path:
    return folder / f"{digest(keys)}.pack"


def write_pack(path: Path, front_end: Path, recordings: Sequence[tuple[Origin, Sequence["Window"]]]) -> int:
    """`front_end` is that one's source file. Returns the pack's size in bytes."""
    entries, parts, start = [], [], 0
    for origin, windows in recordings:
        own = [window.values.numpy() for window in windows]
        size, n_features = sum(part.size for part in own), own[0].shape[2]
        entries.append(Entry(origin, start, size // n_features, n_features, [window.place for window in windows]))
        parts += [part.tobytes() for part in own]
        start += size
    values = b"".join(parts)
    named = front_end.relative_to(PACKAGE) if front_end.is_relative_to(PACKAGE) else front_end  # in any installation
    facts = [xxhash.xxh3_64_hexdigest(values), str(named), source_digest(front_end), entries]
    header = json.dumps(facts).encode() + b"\n"
    with atomic(path) as partial:
        return partial.write_bytes(b"".join([xxhash.xxh3_64_hexdigest(header).encode(), header, values]))


def read_entries(path: Path) -> list[Entry]:
    return [
        Entry(Origin(tuple(file), onset, offset, content, sounds, notes), start, n_rows, n_features, layout)
        for (file, onset, offset, content, sounds, notes), start, n_rows, n_features, layout in _read_facts(path)[3]
    ]


def is_of_this_code(path: Path) -> bool:
    _, front_end, source, _ = _read_facts(path)
    return (PACKAGE / front_end).is_file() and source == source_digest(PACKAGE / front_end)


def _read_facts(path: Path) -> list:
    """The values' checksum, the front end's source file, the digest of the code, and the entries."""
    if len(facts := json.loads(_read(path, 0)[0])) != 4:
        raise Damaged(path)
    return facts


def read_values(path: Path) -> np.ndarray:
    header, values = _read(path, -1)
    if not header.startswith(f'["{xxhash.xxh3_64_hexdigest(values)}"'.encode()):
        raise Damaged(path)
    return np.frombuffer(values, np.float32)


def _read(path: Path, value_bytes: int) -> tuple[bytes, bytes]:
    try:
        with path.open("rb") as stream:
            checksum, header, values = stream.read(CHECKSUM_BYTES), stream.readline(), stream.read(value_bytes)
    except FileNotFoundError as error:
        raise Damaged(path) from error
    if checksum != xxhash.xxh3_64_hexdigest(header).encode():
        raise Damaged(path)
    return header, values

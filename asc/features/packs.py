"""The cache's files. A pack holds the slices of some recordings: a checksum, a line of JSON, then float32 values."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from asc.features.slices import Layout, Window
from asc.files import atomic, digest

CHECKSUM_BYTES = 16


class Damaged(Exception):
    """The pack is not as it was written, or is gone."""


class Entry(NamedTuple):
    content: str  # the digest of the recording's file
    start: int  # among the pack's values
    n_rows: int
    n_features: int
    layout: Layout


def pack_path(folder: Path, keys: Sequence[str]) -> Path:
    return folder / f"{digest(keys)}.pack"


def write_pack(folder: Path, recordings: Mapping[str, tuple[str, Sequence[Window]]]) -> int:
    """Each key has the digest of its file, and its windows. Returns the pack's size in bytes."""
    entries, parts, start = {}, [], 0
    for key, (content, windows) in recordings.items():
        own = [window.values.numpy() for window in windows]
        size, n_features = sum(part.size for part in own), own[0].shape[2]
        entries[key] = Entry(content, start, size // n_features, n_features, [window.place for window in windows])
        parts += [part.tobytes() for part in own]
        start += size
    values = b"".join(parts)
    header = json.dumps([xxhash.xxh3_64_hexdigest(values), entries]).encode() + b"\n"
    with atomic(pack_path(folder, list(recordings))) as partial:
        return partial.write_bytes(b"".join([xxhash.xxh3_64_hexdigest(header).encode(), header, values]))


def read_entries(path: Path) -> dict[str, Entry]:
    header, _ = _read(path, 0)
    return {key: Entry(*entry) for key, entry in json.loads(header)[1].items()}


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

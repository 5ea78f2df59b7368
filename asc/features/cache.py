"""Each recording's slices, computed once and shared by every fold, seed and job.

An entry is a checksum, a line of JSON and float32 values. It appears whole or not at all, and a damaged one is redone.
"""

import inspect
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import xxhash
from tqdm import tqdm

from asc.data.recording import Recording
from asc.errors import UserError, listing
from asc.features.extractor import Extractor
from asc.features.slices import Window
from asc.features.workers import Workers
from asc.files import atomic, content_digest, digest, identity

CHECKSUM_BYTES = 8


class Entry(NamedTuple):
    content: str  # the digest of the file's bytes
    windows: list[Window]


def load_entries(recordings: Sequence[Recording], extractor: Extractor, cache_dir: Path) -> list[Entry]:
    """One entry a recording. Every file that cannot be used is named in one error."""
    source = content_digest(Path(inspect.getfile(type(extractor.front_end))))
    folder = cache_dir / "features" / f"{extractor.front_end.kind}-{digest(extractor.describe(), source)[:16]}"
    paths = [folder / digest(identity(item.path), item.onset, item.offset) for item in recordings]
    entries = {index: entry for index, path in enumerate(paths) if (entry := _read(path))}
    missing = [index for index in range(len(paths)) if index not in entries]
    faults = []

    def fill(index: int) -> None:
        try:
            entries[index] = _read(paths[index]) or _compute(recordings[index], extractor, paths[index])
        except UserError as error:
            faults.append(str(error))

    if missing:
        # Jobs that share a cold cache go through it in different orders, and so split the work.
        np.random.default_rng().shuffle(missing)
        with Workers() as workers:
            filled = workers.map(fill, missing, ahead=len(missing))
            for _ in tqdm(filled, "Features", len(missing), leave=False, unit="file", disable=None):
                pass
    if faults:
        raise UserError(f"These recordings cannot be used. Repair or remove them:{listing(sorted(set(faults)))}")
    ordered = [entries[index] for index in range(len(paths))]
    _check_bands(recordings, ordered)
    return ordered


def _check_bands(recordings: Sequence[Recording], entries: Sequence[Entry]) -> None:
    bands = [entry.windows[0].values.shape[2] for entry in entries]
    if len(counts := Counter(bands)) > 1:
        usual = counts.most_common(1)[0][0]
        odd = (f"{item.path}: {count}" for item, count in zip(recordings, bands, strict=True) if count != usual)
        raise UserError(f"Most spectrograms have {usual} bands. Save these as bands x frames too:{listing(odd)}")


def _compute(recording: Recording, extractor: Extractor, path: Path) -> Entry:
    windows = list(extractor.windows(extractor.open(recording.path, recording.onset, recording.offset)))
    entry = Entry(content_digest(recording.path), windows)
    header = json.dumps([entry.content, [(onset, seconds, values.shape) for onset, seconds, values in windows]])
    aligned = header.encode().ljust(len(header) // 4 * 4 + 7) + b"\n"
    body = b"".join([aligned, *(window.values.numpy().tobytes() for window in windows)])
    with atomic(path) as partial:
        partial.write_bytes(xxhash.xxh3_64_digest(body) + body)
    return entry


def _read(path: Path) -> Entry | None:
    try:
        stored = bytearray(path.read_bytes())
    except FileNotFoundError:
        return None
    if xxhash.xxh3_64_digest(memoryview(stored)[CHECKSUM_BYTES:]) != stored[:CHECKSUM_BYTES]:
        return None
    position = stored.index(b"\n", CHECKSUM_BYTES) + 1
    content, layout = json.loads(stored[CHECKSUM_BYTES:position])
    windows = []
    for onset, seconds, shape in layout:
        values = np.ndarray(shape, np.float32, stored, position)
        windows.append(Window(onset, seconds, torch.from_numpy(values)))
        position += values.nbytes
    return Entry(content, windows)

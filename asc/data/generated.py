"""Folders of audio that asc writes itself, once, however many jobs ask for them."""

import filecmp
import io
import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import soundfile
from filelock import FileLock

from asc.files import draft_folder, files_beneath, mark_used, move_files, write_json
from asc.leases import hold

CONTENTS = ".contents.json"  # each file's size, written last
MOST_THREADS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


def generated(folder: Path, write: Callable[[Path], None]) -> Path:
    """Return `folder`. If it is incomplete, `write` first fills an empty folder, whose files are moved into it."""
    hold(folder)  # its files are read long after this returns
    if _is_whole(folder):
        mark_used(folder / CONTENTS)
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock_of(folder)):
        if _is_whole(folder):
            return folder
        with draft_folder(draft_of(folder)) as draft:
            write(draft)
            sizes = {name: (draft / name).stat().st_size for name in files_beneath(draft)}
            # Undamaged files stay, and so do their cached features.
            _, differing, lacking = filecmp.cmpfiles(draft, folder, sizes, shallow=False)
            move_files([*differing, *lacking], draft, folder)
        write_json(folder / CONTENTS, sizes)
    return folder


def lock_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.lock")


def draft_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.partial")


def _is_whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / CONTENTS).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, ValueError):
        return False


def write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    """Write (samples,) or (channels, samples), within -1 to 1, as 16 bits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Through a Python file, a full disk is an OSError that says so, and libsndfile does not sync each file to disk.
    encoded = io.BytesIO()
    soundfile.write(encoded, np.rint(samples.T * 32767).astype(np.int16), rate, format="WAV")
    path.write_bytes(encoded.getbuffer())


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, on several cores. Other jobs wait at the lock meanwhile, so the cores are free."""
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(work, items))

"""Naming files, writing them safely, and telling them apart."""

import csv
import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO

import xxhash

from asc.errors import UserError

Identity = tuple[str, int, int, int, int]  # the absolute path, the size, two times and the inode
PARTIAL = re.compile(r"\.[0-9a-f]{32}\.\w+")  # the name of a file that `atomic` is writing

# What a spreadsheet would run as a formula, behind any apostrophes. A signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-]?[\d.]+$)[=+\-@\t\r]")


def typed_path(text: str | os.PathLike[str]) -> Path:
    """A leading ~ is a home folder where one has that name, and otherwise part of the file's name."""
    if text == "":  # as from an unset variable: it would stand for everything beneath the current folder
        raise UserError("A path is empty. Name a file or a folder.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (never raises)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` once whole, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        with naming_a_full_disk(path):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """Yield `path` as an empty folder, and remove it afterwards. The caller holds a lock on it."""
    shutil.rmtree(path, ignore_errors=True)  # left by a job that was killed
    try:
        path.mkdir(parents=True)
        with naming_a_full_disk(path.parent):
            yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def mark_used(path: Path) -> None:
    """`asc cache` goes by a cached file's date."""
    with suppress(OSError):  # as in a cache that may only be read
        os.utime(path)


def files_beneath(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def move_files(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """A failed write names no file, and the cache and the results may lie on different disks."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and not error.filename:
            error.filename = str(path)
        raise


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def print_csv(rows: Iterable[Iterable[object]], stream: TextIO) -> None:
    """Write rows as CSV. Text that a spreadsheet would run gets a leading apostrophe, which `read_csv` takes off."""
    # Early Python 3.11 quotes a carriage return only where lines end in one, so that is taken off afterwards.
    csv.writer(SimpleNamespace(write=lambda line: stream.write(f"{line[:-2]}\n"))).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows
    )


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        print_csv(rows, stream)


def read_csv(path: Path) -> list[list[str]]:
    """The rows of a file from `write_csv`."""
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [list(map(unguarded, row)) for row in csv.reader(stream)]


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `print_csv` gave it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def digest(*values: object) -> str:
    """32 hex digits that stand for JSON-like values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True, default=str).encode())


def derived_seed(*values: object) -> int:
    """A seed for torch that depends on these values alone."""
    return int(digest(*values)[:15], 16)


def identity(path: Path) -> Identity:
    """Changes whenever the file does, without reading it.

    The change time catches copies that keep their dates. The inode catches a renamed folder or a changed link,
    behind which a file may have the same size and times: clips are often unpacked within one tick of the clock.
    """
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def content_digest(path: Path) -> str:
    """32 hex digits that are equal for files with equal bytes."""
    return _content_digest(identity(path))


@lru_cache(maxsize=4096)  # the rows of one long file read it once
def _content_digest(file_identity: Identity) -> str:
    hashed = xxhash.xxh3_128()
    with Path(file_identity[0]).open("rb", buffering=0) as stream:
        while block := stream.read(1 << 18):
            hashed.update(block)
    return hashed.hexdigest()

"""The finished recordings of a long run, kept on disk. A killed run continues from it, and memory stays flat."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from asc.errors import UserError
from asc.files import digest, naming_a_full_disk
from asc.inference.detect.detection import Detected
from asc.tasks.events import Event


class Journal:
    """A line for the run's settings, then a line of JSON for each recording."""

    def __init__(self, file: BinaryIO, settings: str) -> None:
        self.file, self.first_line = file, f"{settings}\n".encode()
        self.places: dict[str, int] = {}
        file.seek(0)
        if file.readline() != self.first_line:  # another run's, which stays until this one has something to add
            return
        end = len(self.first_line)
        with suppress(ValueError):  # a kill may have cut the last line
            while (line := file.readline()).endswith(b"\n"):
                self.places[json.loads(line)[0]] = end
                end += len(line)
        file.truncate(end)

    def __contains__(self, key: str) -> bool:
        return key in self.places

    def read(self, key: str, name: str) -> Detected:
        self.file.seek(self.places[key])
        _, seconds, events = json.loads(self.file.readline())
        return Detected(name, seconds, [Event(*each) for each in events])

    def add(self, key: str, found: Detected) -> None:
        if not self.places:
            self.file.truncate(0)
            self.file.write(self.first_line)
        self.places[key] = self.file.seek(0, 2)
        self.file.write(f"{json.dumps([key, found.seconds, found.events])}\n".encode())
        self.file.flush()


def key_of(path: Path) -> str:
    """Changes with the file, so that one which was still being written is read again."""
    with suppress(OSError):
        status = path.stat()
        return digest(str(path.absolute()), status.st_size, status.st_mtime_ns)
    return digest(str(path.absolute()))


@contextmanager
def open_journal(path: Path, settings: str) -> Iterator[Journal]:
    """The file stays only if the run is cut short with something finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(
            f"Another asc detect is writing {path}. Wait for it, or give the output another name."
        ) from error
    keep = True
    try:
        with naming_a_full_disk(path), path.open("a+b") as file:
            journal = Journal(file, settings)
            try:
                yield journal
                keep = False
            except BaseException:
                keep = file.seek(0, 2) > 0
                raise
    finally:
        if not keep:
            path.unlink(missing_ok=True)
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)

"""Marks folders of the cache as in use, so that pruning can run beside jobs.

A lease is a locked file, so the lease of a job that was killed counts for nothing.
"""

import atexit
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_held: dict[Path, ExitStack] = {}


@contextmanager
def leased(folder: Path) -> Iterator[None]:
    """Any number of jobs may lease one folder."""
    path = _locks(folder) / f"{folder.name}.{uuid.uuid4().hex}"
    lease = FileLock(path, thread_local=False)
    with suppress(OSError), _gate(folder):  # a cache that cannot be written to may still be read
        lease.acquire()
    try:
        yield
    finally:
        lease.release()
        with suppress(OSError):
            path.unlink()


def hold(folder: Path) -> None:
    """Lease a folder until `release_held`, or the end of the process."""
    if _held.setdefault(folder, stack := ExitStack()) is stack:
        stack.enter_context(leased(folder))


@atexit.register
def release_held() -> None:
    while _held:
        _held.popitem()[1].close()


@contextmanager
def vacant(folder: Path) -> Iterator[bool]:
    """Whether no job has leased the folder. None can do so meanwhile."""
    with _gate(folder):
        leases = [path for path in _locks(folder).iterdir() if path.name.rpartition(".")[0] == folder.name]
        yield all(map(_remove_if_lapsed, leases))


@contextmanager
def unlocked(path: Path) -> Iterator[bool]:
    """Whether a lock was free. If so, it is held meanwhile."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, timeout=0))
        except Timeout:
            yield False
        else:
            yield True


def _remove_if_lapsed(lease: Path) -> bool:
    with unlocked(lease) as lapsed:
        pass
    if lapsed:
        lease.unlink(missing_ok=True)
    return lapsed


def _locks(folder: Path) -> Path:
    return folder.with_name(".locks")


def _gate(folder: Path) -> FileLock:
    _locks(folder).mkdir(parents=True, exist_ok=True)
    return FileLock(_locks(folder) / "gate")

"""A part of the cache that is kept or deleted as one."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Item:
    kind: str
    files: Sequence[Path]
    size: int  # bytes
    last_used: float  # a timestamp
    usable: bool  # whether some run could still use it
    free: Callable[[], AbstractContextManager[bool]] = lambda: nullcontext(True)  # whether no job needs it meanwhile
    top: Path | None = None  # folders up to this one go with it, if they are then empty

    def delete(self) -> bool:
        """Unless a job is using it."""
        with self.free() as free:
            if not free:
                return False
            for path in self.files:
                path.unlink(missing_ok=True)
            folders = {
                folder for parent in {path.parent for path in self.files} for folder in (parent, *parent.parents)
            }
            for folder in sorted(folders, reverse=True):
                if self.top and folder.is_relative_to(self.top):
                    with suppress(OSError):  # it holds something else
                        folder.rmdir()
        return True


def prune(
    items: Iterable[Item], *, unused_since: float, excess: float, delete: Callable[[Item], bool] = Item.delete
) -> tuple[list[Item], list[Item]]:
    """Delete what is unusable or long unused, then the least recently used until `excess` bytes are gone.

    Returns what was deleted, and what was left because a job is using it.
    """
    deleted, busy = [], []
    for item in sorted(items, key=lambda item: (item.usable, item.last_used)):
        if item.usable and item.last_used >= unused_since and excess <= 0:
            break
        if delete(item):
            deleted.append(item)
            excess -= item.size
        else:
            busy.append(item)
    return deleted, busy

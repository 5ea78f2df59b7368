"""Dividing items into lists."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")


def batched(items: Iterable[Item], size: Callable[[Item], float], most: float) -> Iterator[list[Item]]:
    """Lists of consecutive items, each ended by the item that brings its size up to `most`."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= most:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def index_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items that have each key, in their order."""
    index = defaultdict(list)
    for item in items:
        index[key(item)].append(item)
    return dict(index)

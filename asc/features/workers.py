"""Threads that each run torch on one core: on small tensors that beats sharing every operation between cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """As many threads as torch may use."""

    def __enter__(self) -> Self:
        self.count = torch.get_num_threads()
        self._pool = ThreadPoolExecutor(self.count, initializer=torch.set_num_threads, initargs=(1,))
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        torch.set_num_threads(self.count)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
        """Results in order. At most `ahead` further items are taken meanwhile, which bounds the memory."""
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def batches(items: Iterable[Item], size: Callable[[Item], float], most: float) -> Iterator[list[Item]]:
    """Runs of consecutive items, each ended by the item that brings its size up to `most`."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= most:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch

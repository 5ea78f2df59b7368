"""Threads that each run torch on one core: on small tensors that beats sharing every operation between cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def parallel_map() -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` on as many threads as torch may use. It works only `ahead` items ahead, which bounds the memory."""
    count = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,))

    def map_(function: Callable[[Any], Any], items: Iterable[Any], ahead: int = count) -> Iterator[Any]:
        pending: deque[Future[Any]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    try:
        yield map_
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(count)

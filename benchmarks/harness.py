"""What the benchmarks share: a stopwatch, a row of results and their inputs."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from asc.data.recording import Dataset
from asc.data.sources import demo

CACHE = Path(os.environ.get("ASC_CACHE_DIR", "~/.cache/asc")).expanduser()
ROOT = os.environ.get("ASC_BENCH_DATA")
SOURCE = Path(ROOT).name if ROOT else "the synthetic demo"


class Row(NamedTuple):
    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float  # the ratio aimed at
    note: str = ""

    def __str__(self) -> str:
        ratio = self.peer_seconds / self.seconds
        cells = (
            self.work,
            self.peer,
            _time(self.peer_seconds),
            _time(self.seconds),
            f"{ratio:.1f}x",
            f"{self.target:g}x",
        )
        return f"| {' | '.join(cells)} | {self.note} |"


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, so that neither side pays for a cold start."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def source_dataset() -> Dataset:
    """The dataset of audio at ASC_BENCH_DATA, or else the synthetic demo."""
    return demo(Path(ROOT) if ROOT else None, CACHE)

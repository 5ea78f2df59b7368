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

    def cells(self) -> dict[str, str]:
        times = {"peer's time": time_text(self.peer_seconds), "asc's time": time_text(self.seconds)}
        ratios = {"ratio": f"{self.peer_seconds / self.seconds:.1f}x", "target": f"{self.target:g}x"}
        return {"work": self.work, "peer": self.peer, **times, **ratios, "note": self.note}


def time_text(seconds: float) -> str:
    for unit, size, least in (("h", 3600, 7200), ("min", 60, 600), ("s", 1, 0.9995)):
        if seconds >= least:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1000:.3g} ms"


def beside_floor(seconds: float, floor: float) -> str:
    return f"{time_text(seconds)} ({seconds / floor:.1f}x)"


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

"""How far long work has come: a bar on a terminal, and plain lines everywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tqdm import tqdm

from asc.text import printable

FIRST_SECONDS, EVERY_SECONDS = 10, 30  # of the lines
LOG_FILE = "progress.log"

_log: ContextVar[tuple[Path, str] | None] = ContextVar("log", default=None)  # the file, and the job's name


class Progress(tqdm):
    """A bar that goes when the work ends. `with Progress("Features", 100, "file") as bar: bar.update()`."""

    def __init__(
        self, name: str, total: float, unit: str, initial: int = 0, shown: bool = True, delay: float = 0
    ) -> None:
        super().__init__(
            desc=name,
            total=total,
            unit=unit,
            initial=initial,
            leave=False,
            delay=delay,
            unit_scale=total >= 1e6,
            disable=not shown or None,
        )
        self.clock = Clock(name, total, unit, initial) if shown else None
        self.done, self.next_line = initial, time.monotonic() + FIRST_SECONDS

    def update(self, n: Any = 1) -> None:
        super().update(n)
        self.done += n
        if self.clock and time.monotonic() >= self.next_line and self.done < self.clock.total:
            self.next_line = time.monotonic() + EVERY_SECONDS
            say(self.clock.line(self.done), on_screen=bool(self.disable))


class Clock:
    """Estimates the time left from the pace so far."""

    def __init__(self, name: str, total: float, unit: str, initial: int = 0) -> None:
        self.name, self.total, self.unit, self.initial = name, total, unit, initial
        self.started = time.monotonic()

    @property
    def is_long(self) -> bool:
        return time.monotonic() - self.started > EVERY_SECONDS

    def line(self, done: int) -> str:
        if self.total == float("inf"):
            return f"{self.name}: {done} {self.unit}s"
        left = (time.monotonic() - self.started) / max(1, done - self.initial) * (self.total - done)
        amount = f"{left:.0f} s" if left < 90 else f"{left / 60:.0f} min" if left < 5400 else f"{left / 3600:.1f} h"
        return f"{self.name}: {done:,} of {self.total:,.0f} {self.unit}s, about {amount} left"


def say(line: str, on_screen: bool = True) -> None:
    if on_screen:
        print(line, file=sys.stderr, flush=True)
    if log := _log.get():
        with suppress(OSError), log[0].open("a", encoding="utf-8") as file:  # the work itself will name a full disk
            print(time.strftime("%Y-%m-%d %H:%M:%S"), f"{log[1]}: {line}", file=file)


@contextmanager
def logging_progress(folder: Path, job: str) -> Iterator[None]:
    """The lines are also added to a file in the folder, which short work never makes."""
    token = _log.set((folder / LOG_FILE, printable(job)))
    try:
        yield
    finally:
        _log.reset(token)

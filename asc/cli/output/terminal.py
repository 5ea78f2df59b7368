"""What every command's output has in common: its encoding, its log lines, and a reader that stops reading."""

import io
import logging
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from asc.text import printable_lines

CLOSED_PIPE = 141  # the status that a shell gives a program which SIGPIPE ends


class Notes(logging.Handler):
    """Shows each log line once: every job of a sweep reads the dataset anew, and would repeat what is said of it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (line := self.format(record)) not in self.said:
            self.said.add(line)
            print(printable_lines(line), file=sys.stderr, flush=True)


NOTES = Notes()


class Output:
    """A standard stream that ends the process when its reader has gone, as in `asc train | head`.

    A BrokenPipeError would pass for a failed job or a full disk. No launcher or logger catches a SystemExit.
    """

    def __init__(self, stream: io.TextIOWrapper) -> None:
        # A terminal knows its own encoding. A file or a pipe gets UTF-8, as the files that asc writes do.
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
        self._stream = stream

    def write(self, text: str) -> int:
        return self._call(self._stream.write, text)

    def writelines(self, lines: list[str]) -> None:
        self._call(self._stream.writelines, lines)

    def flush(self) -> None:
        self._call(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        try:
            return method(*arguments)
        except BrokenPipeError:
            # Python flushes the stream again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            raise SystemExit(CLOSED_PIPE) from None


@cache
def prepare_terminal() -> None:
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            setattr(sys, name, Output(stream))
    for name in ("asc", "hydra_plugins.hydra_optuna_sweeper"):  # a search logs its best settings
        logging.getLogger(name).setLevel(logging.INFO)
        logging.getLogger(name).addHandler(NOTES)

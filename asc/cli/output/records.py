"""Printing results as a table, CSV or JSON."""

import json
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

from asc.errors import UserError
from asc.text import printable

FORMATS = ("table", "csv", "json")


def format_of(output: Path | None, of_text: str = "table") -> str:
    """The format that the output's name asks for. A table in a .tsv or .xlsx file would be misread."""
    formats = {".csv": "csv", ".json": "json", ".txt": of_text, "": "table"}
    if (suffix := output.suffix.lower() if output else "") not in formats:
        raise UserError(f"{output} has no known format. End its name in .csv, .json or .txt, or give --format.")
    return formats[suffix]


def print_records(fields: Sequence[str], rows: Iterable[Sequence[object]], form: str, stream: TextIO) -> None:
    """CSV and JSON are written row by row."""
    from asc.files import print_csv

    if form == "table":
        print_table(fields, rows, stream)
    elif form == "csv":
        print_csv(chain([fields], map(_rounded, rows)), stream)
    else:
        stream.write("[")
        for number, row in enumerate(rows):
            record = json.dumps(dict(zip(fields, _rounded(row), strict=True)), ensure_ascii=False)
            stream.write(f"{',' * bool(number)}\n  {record}")
        stream.write("\n]\n")


def print_table(fields: Sequence[str], rows: Iterable[Sequence[object]], stream: TextIO) -> None:
    """Numbers get three decimals and stand to the right."""
    if not (rows := list(rows)):
        return
    numeric = [any(isinstance(cell, float) for cell in column) for column in zip(*rows, strict=True)]
    lines = [list(map(_cell_text, row)) for row in [fields, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print(
            "  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells).rstrip(),
            file=stream,
        )


def _cell_text(cell: object) -> str:
    return "-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell))


def _rounded(row: Sequence[object]) -> list[object]:
    return [round(cell, 6) if isinstance(cell, float) else cell for cell in row]


def path_text(path: Path | None) -> str:
    """A name that is not UTF-8 could not be written."""
    return os.fsencode(path or "").decode(errors="backslashreplace")

"""CSV and TSV tables as people save them."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from asc.errors import UserError

MOST_BYTES = 100_000_000
MOST_LINES = 1_000_000
MOST_LINE_LENGTH = 100_000  # within the csv module's limit for a cell
MOST_TITLE_LINES = 50
DELIMITERS = "\t,;|"
_BLANKS = " \t\n\xa0\u200b\u202f\u3000\ufeff"
_SECONDS_UNIT = re.compile(r"(?<![ _])[ _]*[ _(\[](s|sec|secs|seconds)[)\]]?$")


class Row(dict[str, str]):
    """Cells by column name. A column that the table lacks reads as ""."""

    __slots__ = ("line",)
    line: int

    def __missing__(self, column: str) -> str:
        return ""


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names the `required` columns. Other columns are left out."""
    lines = read_lines(path)
    header = find_header(lines, required)
    if header is None:
        raise UserError(
            f"{path} has no header row with the columns {', '.join(required)}. Add one, or rename the columns. "
            f"It starts with: {next((line.strip()[:200] for line in lines if line.strip()), 'nothing')}"
        )
    start, delimiter = header
    records = split_cells(path, lines, delimiter, start)
    _, names = next(records)
    columns = _columns(path, names, [*required, *optional])
    rows = []
    for line, cells in records:
        if cells == names:  # tables joined end to end
            continue
        if any(cells[len(names) :]):
            raise UserError(
                f"{path}, line {line}: more cells than the header has. Put quotes around a cell with {delimiter!r}."
            )
        row = Row({name: cells[index] if index < len(cells) else "" for name, index in columns.items()})
        row.line = line
        rows.append(row)
    if not rows:
        raise UserError(f"{path} has no rows under its header. Add a row for each recording.")
    return rows


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, with accents in their composed form, so that equal words compare equal."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UserError(f"{path} is over {MOST_BYTES // 10**6} MB, the limit for a list. Give a part of it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise UserError(f'{path} is not UTF-8 text. Save it with the encoding UTF-8 (in a spreadsheet: "CSV UTF-8").')
    if text.count("\n") > MOST_LINES:
        raise UserError(f"{path} has over {MOST_LINES:,} lines, the limit for a list. Give a part of it.")
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MOST_LINE_LENGTH:
        raise UserError(
            f"{path}, line {lines.index(longest) + 1}: over {MOST_LINE_LENGTH:,} characters, the limit for a line. "
            "Give each recording a line, without the long cells."
        )
    return [unicodedata.normalize("NFC", line) for line in lines]


def find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str] | None:
    """The index of the header line, and the delimiter that splits it into the `required` names."""
    for index, line in enumerate(lines[:MOST_TITLE_LINES]):
        for delimiter in DELIMITERS:
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if set(required) <= set(map(column_name, names)):
                return index, delimiter
    return None


def split_cells(path: Path, lines: Sequence[str], delimiter: str, start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, trimmed cells) for the rows from `lines[start]` on that are not empty."""
    reader = csv.reader((f"{line}\n" for line in lines[start:]), delimiter=delimiter, skipinitialspace=True)
    done = start
    try:
        for cells in reader:
            end = start + reader.line_num
            if end > done + 1:  # a cell of several lines, or a stray quote that would swallow the rows below it
                list(csv.reader(lines[done:end], delimiter=delimiter, skipinitialspace=True, strict=True))
            cells = list(map(trim, cells))
            if any(cells):
                yield done + 1, cells
            done = end
    except csv.Error as error:
        raise UserError(f"{path}, line {done + 1}: a quote is not closed ({error}). Close or remove it.") from error


def trim(cell: str) -> str:
    """A cell without the blanks around it, the invisible ones of pasted text included."""
    return cell.strip(_BLANKS)


def column_name(cell: str) -> str:
    return _SECONDS_UNIT.sub("", trim(cell).casefold()).lstrip("# ")


def _columns(path: Path, header: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    names = [column_name(cell) for cell in header]
    absent = [name for name in wanted if name not in names]
    for cell, name in zip(header, names, strict=True):
        if name in wanted:
            if names.count(name) > 1:
                raise UserError(f"{path} has several columns named {name}. Keep one.")
        # Ignoring "groups" or "onset (ms)" as an unknown column would leak or mislabel in silence.
        elif meant := get_close_matches(re.split(r"[\W_]", name)[0], absent, n=1, cutoff=0.85):
            raise UserError(
                f"{path}: the column {cell!r} looks like {meant[0]!r}. Rename it to that, "
                "or to something unlike it to have it ignored."
            )
    return {name: names.index(name) for name in wanted if name in names}

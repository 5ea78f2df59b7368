"""Tables as people save them: CSV and TSV files, event lists, workbooks, and JSON records."""

import csv
import json
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asc.data.labels.text_files import check_rows, check_size, read_lines, read_text, trim
from asc.errors import UserError

MOST_TITLE_LINES = 50
DELIMITERS = "\t,;|"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# A row of DCASE's event lists: a file with a suffix, perhaps its scene (no number), an onset, an offset and a label.
EVENT = re.compile(
    r'^"?[^\t,;\n]+\.[A-Za-z]\w+"? *(?P<mark>[\t,;])(?P<scene>(?! *"?\d)[^\t,;\n]+(?P=mark))?'
    r'(?: *"?\d[\d.,eE+-]{0,30}?"? *(?P=mark)){2} *"?[^\d\s"]',
    re.MULTILINE,
)

Row = tuple[int, list[str]]  # the line's number, and its trimmed cells
HeaderScore = Callable[[Sequence[str]], int]  # how much these cells look like the header; 0 for not at all


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]  # each at least as long as the header
    sheet: str = ""

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet}" if self.sheet else str(self.path)

    def column(self, index: int | None) -> list[str]:
        """A column that the table lacks is empty."""
        return [""] * len(self.rows) if index is None else [cells[index] for _, cells in self.rows]


def table_of(path: Path, header: list[str], rows: Iterable[Row], sheet: str = "") -> Table:
    kept = []
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: more cells than the header has. Name every column, and put quotes around a "
                "cell that holds the mark between cells."
            )
        if cells != header:  # tables joined end to end
            kept.append((line, cells + [""] * (len(header) - len(cells))))
    return Table(path, header, kept, sheet)


def find_header(lines: Sequence[str], score: HeaderScore) -> tuple[int, str] | None:
    """The index of the header among the first lines, and its delimiter."""
    best, found = 0, None
    for index, line in enumerate(lines[:MOST_TITLE_LINES]):
        for delimiter in DELIMITERS:
            if delimiter in line:
                cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
                if (own := score(cells)) > best:
                    best, found = own, (index, delimiter)
    return found


def read_delimited(path: Path, start: int, delimiter: str) -> Table:
    rows = split_cells(path, read_lines(path), delimiter, start)
    return table_of(path, next(rows)[1], rows)


def read_event_list(path: Path, first: re.Match[str]) -> Table:
    """A DCASE list, which has no header. `first` is the match of its first event. TUT's lists add further cells."""
    header = ["path", *["the scene"] * bool(first["scene"]), "onset", "offset", "label"]
    rows = list(split_cells(path, read_lines(path), first["mark"]))
    header += [""] * (max(len(cells) for _, cells in rows) - len(header))
    return table_of(path, header, rows)


def split_cells(path: Path, lines: Sequence[str], delimiter: str, start: int = 0) -> Iterator[Row]:
    """The rows from `lines[start]` on that are not empty."""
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


def read_sheets(path: Path, most_rows: int | None = None) -> dict[str, list[Row]]:
    """The rows of a workbook's visible sheets that are not empty."""
    import openpyxl  # slow to import

    check_size(path)
    sheets: dict[str, list[Row]] = {}
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:  # it warns of styles that it drops
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some programs state them wrongly
                rows = sheets[sheet.title] = []
                for number, values in enumerate(sheet.iter_rows(max_row=most_rows, values_only=True), 1):
                    if any(cells := list(map(_cell, values))):
                        rows.append((number, cells))
                        check_rows(path, len(rows) - 1)
    except (UserError, OSError):
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, in an XML parser or in openpyxl
        raise UserError(f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV UTF-8.") from error
    return sheets


def sheet_tables(path: Path, sheets: dict[str, list[Row]], score: HeaderScore) -> list[Table]:
    """The sheets that have a header."""
    tables = []
    for title, rows in sheets.items():
        scores = [score(cells) for _, cells in rows[:MOST_TITLE_LINES]]
        if any(scores):
            (_, header), *below = rows[scores.index(max(scores)) :]
            # In a sheet a remark beside the table shifts no cell.
            cut = ((line, cells[: len(header)]) for line, cells in below if any(cells[: len(header)]))
            tables.append(table_of(path, header, cut, title if len(sheets) > 1 else ""))
    return tables


def read_records(path: Path) -> list[Any]:
    """A JSON array's items, or the values of a file that has one after another, as JSON Lines has."""
    # Numbers stay as they are written. pandas writes NaN for an empty cell.
    decoder = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None)
    text, records, position = read_text(path).strip(), [], 0
    try:
        while position < len(text):
            record, position = decoder.raw_decode(text, position)
            records += record if isinstance(record, list) else [record]
            check_rows(path, len(records))
            while text[position : position + 1].isspace():
                position += 1
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({error}). Export it again.") from error
    return records


def record_table(path: Path, records: Sequence[dict[str, Any]]) -> Table:
    """A row for each record, numbered from 1. A list or an object in a cell stays JSON."""
    header = list(dict.fromkeys(key for record in records for key in record))
    return Table(
        path, header, [(line, [_cell(each.get(key)) for key in header]) for line, each in enumerate(records, 1)]
    )


def _cell(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value) if value else ""
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else trim(unicodedata.normalize("NFC", str(value)))

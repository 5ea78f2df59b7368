"""From a table to annotations: manifests, event lists, Raven's selection tables and Label Studio's regions."""

import ast
import json
import math
import re
from collections.abc import Iterator, Sequence

from asc.data.labels.annotation import SILENCE, UNKNOWN, Annotation, LabelFile
from asc.data.labels.columns import Columns
from asc.data.labels.label_studio import regions
from asc.data.labels.tables import Table
from asc.data.labels.times import parse_times
from asc.data.words import FOLD, Side, side_named
from asc.errors import UserError
from asc.files import unguarded

_STRUCTURED = re.compile(r"""\[\s*["'{].*\]|\{\s*"choices".*\}""", re.DOTALL)
_RAVENS_OWN = {"selection", "view", "channel", "beginfile", "deltatimes", "lowfreqhz", "highfreqhz"}


def annotations_in(table: Table, labels: Sequence[str], group: str, names_recordings: bool) -> LabelFile:
    columns = Columns(table, labels, group, names_recordings)
    is_raven = {"selection", "begintimes"} <= {*columns.names}
    by_asc = "probability" in columns.names and {*columns.names} <= {
        "path",
        "onset",
        "offset",
        "label",
        "probability",
        "nearest",
        "clock",
    }
    rows = _raven_rows(table, columns) if is_raven else _rows(table, columns, _times(table, columns))
    annotations = [each for row in rows for each in _unpacked(table, row)]
    no_class = []
    if by_asc:
        columns.take("probability")
        columns.take("nearest")
        columns.take("clock")
        no_class = [each for each in annotations if each.label in (SILENCE, UNKNOWN)]
        annotations = [
            each._replace(label=unguarded(each.label)) for each in annotations if each.label not in (SILENCE, UNKNOWN)
        ]

    # In a list of events, a row without a time or a label is a recording that holds none.
    labelled = [each for each in annotations if each.label]
    eventless = []
    if labelled and all(each.offset < math.inf for each in labelled):
        eventless = [each for each in annotations if each.stretch == (0, math.inf, "") and each.recording]
        annotations = [each for each in annotations if each.stretch != (0, math.inf, "")]
    if points := sum(each.onset == each.offset for each in annotations):
        if points == len(annotations):
            raise UserError(f"{table} has only point labels. Give each label a stretch, with an end after its start.")
        annotations = [each for each in annotations if each.onset < each.offset]
    kind = "Raven table" if is_raven else "manifest" if columns.path is not None else "table of times"
    name = table.header[columns.label]
    return LabelFile(table.path, kind, annotations, name, columns.ignored, table.sheet, eventless, no_class, points)


def fold_number(where: object, line: int, cell: str) -> int:
    if not (match := FOLD.fullmatch(cell)):
        raise UserError(f"{where}, line {line}: the fold is {cell!r}. Give every row a whole number.")
    return int(match[1])


def _times(table: Table, columns: Columns) -> list[tuple[float, float]]:
    second = columns.offset if columns.duration is None else columns.duration
    if columns.onset is None and second is None:
        return [(0.0, math.inf)] * len(table.rows)
    cells = list(zip((line for line, _ in table.rows), table.column(columns.onset), table.column(second), strict=True))
    units, times = (columns.unit(columns.onset), columns.unit(second)), []
    for (line, first, last), (onset, offset) in zip(cells, parse_times(table, cells), strict=True):
        if last and not first:  # some tools call the start an offset
            raise UserError(f"{table}, line {line}: an offset without an onset. Give the start and the end.")
        onset, offset = onset * units[0], offset * units[1] + onset * units[0] * (columns.duration is not None)
        if offset < onset:
            raise UserError(
                f"{table}, line {line}: the offset {last} is not after the onset {first}. "
                "Give both in seconds from the start of the file."
            )
        times.append((round(onset, 9), round(offset, 9)))  # so that 0.1 + 0.2 is the stretch that ends at 0.3
    return times


def _within_files(table: Table, columns: Columns, times: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Raven counts time through a whole sequence of files. Its File Offset counts from a file's own start."""
    if (index := columns.take("fileoffsets")) is None:
        if len(set(table.column(columns.path))) > 1:
            raise UserError(
                f"{table} covers several files, and its times run through all of them. "
                "In Raven, add the measurement File Offset and save the table again."
            )
        return times
    starts = parse_times(table, [(line, cells[index], "") for line, cells in table.rows])
    # File Offset may have fewer decimals, so in the first file Begin Time is the better figure.
    return [
        (onset, offset) if abs(start - onset) < 0.001 else (start, round(start + offset - onset, 9))
        for (start, _), (onset, offset) in zip(starts, times, strict=True)
    ]


def _rows(table: Table, columns: Columns, times: Sequence[tuple[float, float]]) -> Iterator[Annotation]:
    wanted = (columns.label, columns.path, columns.group)
    origin_columns = columns.origins.items()
    for (line, cells), (onset, offset), side, label, recording, group in zip(
        table.rows, times, _sides(table, columns), *map(table.column, wanted), strict=True
    ):
        if columns.path is not None and not recording:
            raise UserError(f"{table}, line {line}: the path is empty. Fill it in, or remove the row.")
        tags = {tag: cells[index] for tag, index in columns.tags.items() if cells[index]}
        origins = tuple((name, cells[index]) for name, index in origin_columns if cells[index])
        yield Annotation(label, onset, offset, recording, group, side, tags, line, origins)


def _sides(table: Table, columns: Columns) -> Sequence[Side | None]:
    folds, splits = table.column(columns.fold), table.column(columns.split)
    if any(folds) and any(splits):
        raise UserError(f"{table} has both a fold and a split column. Keep the one that should decide what is tested.")
    if any(folds):
        return [fold_number(table, line, cell) for (line, _), cell in zip(table.rows, folds, strict=True)]
    side_of = {cell: side_named(cell) for cell in set(splits)}
    if any(splits) and None in side_of.values():
        index = [side_of[cell] for cell in splits].index(None)
        line, cell = table.rows[index][0], splits[index]
        raise UserError(f"{table}, line {line}: the split is {cell!r}. Write train, validation or test in every row.")
    return [side_of[cell] for cell in splits]


def _raven_rows(table: Table, columns: Columns) -> list[Annotation]:
    """A selection has a row for each view, and its label may stand in just one."""
    rows = list(_rows(table, columns, _within_files(table, columns, _times(table, columns))))
    selections = table.column(columns.take("selection"))
    for name in _RAVENS_OWN:
        columns.take(name)
    keys = [(number, row.recording, row.onset) for number, row in zip(selections, rows, strict=True)]
    labelled = {key for key, row in zip(keys, rows, strict=True) if row.label}
    once = {(key, row.label): row for key, row in zip(keys, rows, strict=True) if row.label or key not in labelled}
    return list(once.values())


def _unpacked(table: Table, row: Annotation) -> list[Annotation]:
    """A cell may hold a list of labels, as JSON or Python writes one, or Label Studio's regions."""
    if row.label == "[]":
        return [row._replace(label="")]
    if not _STRUCTURED.fullmatch(row.label):
        return [row]
    try:
        value = ast.literal_eval(row.label) if row.label.startswith("['") else json.loads(row.label)
        return [
            row._replace(label=label, **times)
            for item in (value if isinstance(value, list) else [value])
            for label, times in regions(item)
        ]
    except (ValueError, SyntaxError, TypeError, KeyError, RecursionError) as error:
        raise UserError(
            f"{table}, line {row.line}: {row.label[:80]!r} is no list of labels or of labelled regions. "
            "Set data.label to the column with the labels."
        ) from error

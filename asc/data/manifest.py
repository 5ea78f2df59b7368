"""Manifests: a table with a row for each recording."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from asc.data.annotations import check_spelling, conflicts, parse_times, stretch_id
from asc.data.folds import CrossValidation, with_folds
from asc.data.groups import check_apart, join_groups
from asc.data.paths import check_present, locate
from asc.data.recording import Dataset, Recording, Split, check_classes
from asc.data.tables import Row, read_table
from asc.errors import UserError, listing

REQUIRED = ("path", "label")
TAGS = ("device", "city")
SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,9})(?:[.,]0+)?", re.IGNORECASE)


def read_manifest(path: Path) -> list[Recording]:
    """A manifest's rows as recordings. Their files are not opened, and need not exist."""
    return list({recording.id: recording for recording in _recordings(path, _rows(path))}.values())


def read_manifest_dataset(path: Path) -> Dataset:
    rows = _rows(path)
    check_classes(row["label"] or None for row in rows)  # before any file is looked at
    listed = _recordings(path, rows)
    check_present((recording.path for recording in listed), path)
    listed = join_groups(listed)
    has_fold, has_split = (any(row[column] for row in rows) for column in ("fold", "split"))
    if has_fold and has_split:
        raise UserError(f"{path} has both a fold and a split column. Keep the one that should decide what is tested.")
    side_of = [f"fold {fold_number(path, row)}" if has_fold else _side(path, row) if has_split else "" for row in rows]
    sides = defaultdict(list)
    for side, recording in zip(side_of, listed, strict=True):
        sides[side].append(recording)
    check_apart(sides, path)
    _check_unlabelled(path, rows, side_of)

    # Sorted, and without repeated rows, so that a table's order changes no result.
    row_of = {recording.id: index for index, recording in enumerate(listed)}
    kept = [row_of[name] for name in sorted(row_of)]
    recordings = [listed[index] for index in kept]
    if has_split:
        train, test = ([listed[index] for index in kept if side_of[index] == side] for side in ("train", "test"))
        if not test:
            why = f"{path} has no row whose split is test. Mark some, remove the column, or use data.fold=all."
            return Dataset(recordings, {}, why_no_folds=why)
        return Dataset(recordings, {1: Split(train, test)})
    if recordings[0].label is None:
        return Dataset(recordings, {1: Split([], recordings)})
    if not has_fold:
        return with_folds(recordings)
    return Dataset(recordings, CrossValidation(recordings, [fold_number(path, rows[index]) for index in kept]))


def fold_number(path: Path, row: Row) -> int:
    match = _FOLD.fullmatch(row["fold"])
    if not match:
        raise UserError(f"{path}, line {row.line}: the fold is {row['fold']!r}. Give every row a whole number.")
    return int(match[1])


def _side(path: Path, row: Row) -> str:
    if row["split"].casefold() not in SIDES:
        raise UserError(
            f"{path}, line {row.line}: the split is {row['split']!r}. Write train or test in every row. "
            "A validation set, where one is needed, is taken from the train rows."
        )
    return SIDES[row["split"].casefold()]


def _rows(path: Path) -> list[Row]:
    return read_table(path, REQUIRED, ("fold", "split", "group", "onset", "offset", *TAGS))


def _recordings(path: Path, rows: Sequence[Row]) -> list[Recording]:
    times = parse_times(path, [(row.line, row["onset"], row["offset"]) for row in rows])
    folder = path.absolute().parent
    recordings = []
    stretches = defaultdict(list)
    for row, (onset, offset) in zip(rows, times, strict=True):
        if not row["path"]:
            raise UserError(f"{path}, line {row.line}: the path is empty. Fill it in, or remove the row.")
        if row["offset"] and not row["onset"]:  # some tools call the start an offset
            raise UserError(f"{path}, line {row.line}: an offset without an onset. Give the start and the end.")
        if offset <= onset:
            raise UserError(
                f"{path}, line {row.line}: the offset {row['offset']} is not after the onset {onset:g}. "
                "Give both in seconds from the start of the file."
            )
        name, file = locate(folder, row["path"])
        if row["label"]:
            stretches[name].append((onset, offset, row["label"]))
        recordings.append(
            Recording(
                id=stretch_id(name, onset, offset),
                path=file,
                label=row["label"] or None,
                group=row["group"] or name,
                onset=onset,
                offset=None if offset == math.inf else offset,
                tags={tag: row[tag] for tag in TAGS if row[tag]},
            )
        )
    if found := [f"{name}: {text}" for name, own in stretches.items() if len(own) > 1 for text in conflicts(own)]:
        raise UserError(
            f"{path} gives the same audio different labels. Keep one, or give the overlap a label of its own:"
            f"{listing(found)}"
        )
    for column in ("label", "group"):
        check_spelling(f"{column}s", (row[column] for row in rows), path)
    return recordings


def _check_unlabelled(path: Path, rows: Sequence[Row], side_of: Sequence[str]) -> None:
    """Labels may be lacking from the whole test split, or from the whole of a table without a split."""
    labelled = {side for side, row in zip(side_of, rows, strict=True) if row["label"]}
    lacking = [
        f"line {row.line}: {row['path']}"
        for side, row in zip(side_of, rows, strict=True)
        if not row["label"] and (side in labelled or side not in ("test", ""))
    ]
    if lacking:
        raise UserError(
            f"{path} has rows without a label. Label or remove them. For an unlabelled evaluation set, "
            f"leave the label empty in every row whose split is test:{listing(lacking)}"
        )

"""ESC-50 and UrbanSound8K: clips cut from Freesound recordings, which are their groups, in published folds."""

from collections import defaultdict
from pathlib import Path

from asc.data.folds import cross_validation
from asc.data.labels.columns import plain
from asc.data.labels.manifest import fold_number
from asc.data.labels.tables import find_header, read_delimited
from asc.data.labels.text_files import read_lines
from asc.data.paths import check_present, locate
from asc.data.recording import Dataset, Recording
from asc.errors import UserError

ESC50_TABLE = "meta/esc50.csv"
URBANSOUND_TABLE = "metadata/UrbanSound8K.csv"


def read_esc50(root: Path, *, only_esc10: bool = False) -> Dataset:
    table = root / ESC50_TABLE
    rows = _rows(table, "filename", "fold", "category")
    if only_esc10 and not (rows := [(fold, row) for fold, row in rows if row["esc10"].casefold() == "true"]):
        raise UserError(f"{table} has no row whose esc10 is True. Restore the published file, or use data=esc50.")
    clips = {(f"audio/{row['filename']}", row["category"], row["srcfile"], fold) for fold, row in rows}
    return _dataset(root, table, sorted(clips))


def read_urbansound(root: Path) -> Dataset:
    table = root / URBANSOUND_TABLE
    rows = _rows(table, "slice_file_name", "fold", "class")
    clips = {(f"audio/fold{fold}/{row['slicefilename']}", row["class"], row["fsid"], fold) for fold, row in rows}
    return _dataset(root, table, sorted(clips))


def _rows(path: Path, *required: str) -> list[tuple[int, dict[str, str]]]:
    """Each row's fold, and its cells by `plain` column name."""
    if not (header := find_header(read_lines(path), lambda cells: {*map(plain, required)} <= {*map(plain, cells)})):
        raise UserError(f"{path} has no header row with the columns {', '.join(required)}. Restore the published file.")
    table = read_delimited(path, *header)
    if not table.rows:
        raise UserError(f"{path} has no rows under its header. Restore the published file.")
    rows = [(line, defaultdict(str, zip(map(plain, table.header), cells, strict=False))) for line, cells in table.rows]
    return [(fold_number(path, line, row["fold"]), row) for line, row in rows]


def _dataset(root: Path, table: Path, clips: list[tuple[str, str, str, int]]) -> Dataset:
    """Each clip is a path, a label, the Freesound recording that it was cut from, and a fold."""
    recordings: list[Recording] = []
    for written, label, source, _ in clips:
        name, path = locate(root, written)
        if not label or (recordings and recordings[-1].id == name):
            raise UserError(f"{table} does not give {name} one label and one fold. Correct its rows.")
        recordings.append(Recording(name, path, label, source or name))
    check_present((recording.path for recording in recordings), table)
    return Dataset(recordings, cross_validation(recordings, [fold for *_, fold in clips]))

"""ESC-50 and UrbanSound8K: clips cut from Freesound recordings, which are their groups, in published folds."""

from pathlib import Path

from asc.data.folds import CrossValidation
from asc.data.manifest import fold_number
from asc.data.paths import check_present, locate
from asc.data.recording import Dataset, Recording
from asc.data.tables import read_table
from asc.errors import UserError

ESC50_TABLE = "meta/esc50.csv"
URBANSOUND_TABLE = "metadata/UrbanSound8K.csv"


def read_esc50(root: Path, *, only_esc10: bool = False) -> Dataset:
    table = root / ESC50_TABLE
    rows = read_table(table, ("filename", "fold", "category"), ("src_file", "esc10"))
    if only_esc10 and not (rows := [row for row in rows if row["esc10"].casefold() == "true"]):
        raise UserError(f"{table} has no row whose esc10 is True. Restore the published file, or use data=esc50.")
    clips = [(f"audio/{row['filename']}", row["category"], row["src_file"], fold_number(table, row)) for row in rows]
    return _dataset(root, table, clips)


def read_urbansound(root: Path) -> Dataset:
    table = root / URBANSOUND_TABLE
    clips = []
    for row in read_table(table, ("slice_file_name", "fold", "class"), ("fsid",)):
        fold = fold_number(table, row)
        clips.append((f"audio/fold{fold}/{row['slice_file_name']}", row["class"], row["fsid"], fold))
    return _dataset(root, table, clips)


def _dataset(root: Path, table: Path, clips: list[tuple[str, str, str, int]]) -> Dataset:
    clips = sorted(set(clips))
    recordings: list[Recording] = []
    for written, label, source, _ in clips:
        name, path = locate(root, written)
        if not label or (recordings and recordings[-1].id == name):
            raise UserError(f"{table} does not give {name} one label and one fold. Correct its rows.")
        recordings.append(Recording(name, path, label, source or name))
    check_present((recording.path for recording in recordings), table)
    return Dataset(recordings, CrossValidation(recordings, [fold for *_, fold in clips]))

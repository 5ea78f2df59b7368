"""Recognising how a dataset lies on disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from asc.audio import is_recording
from asc.data.audacity import is_annotated, read_annotated
from asc.data.dcase import SETUP, read_dcase
from asc.data.folders import read_class_folders
from asc.data.freesound import ESC50_TABLE, URBANSOUND_TABLE, read_esc50, read_urbansound
from asc.data.manifest import REQUIRED, read_manifest_dataset
from asc.data.paths import find_recordings, subfolders
from asc.data.recording import Dataset
from asc.data.tables import find_header, read_lines
from asc.errors import UserError, listing

ARCHIVES = "asc-archives"  # where downloads wait, beside the datasets unpacked from them
_LAYOUTS = (
    "a folder per class; a manifest with the columns path and label, or its folder if it is named meta.csv; "
    "recordings with Audacity label files; or the folder of a DCASE, ESC-50 or UrbanSound8K dataset"
)
_READER_BY_MARK: dict[str, Callable[[Path], Dataset]] = {
    SETUP: read_dcase,
    ESC50_TABLE: read_esc50,
    URBANSOUND_TABLE: read_urbansound,
    "meta.csv": lambda root: read_manifest_dataset(root / "meta.csv"),
    "meta.tsv": lambda root: read_manifest_dataset(root / "meta.tsv"),
}


def read_dataset(root: Path) -> Dataset:
    """The dataset in a folder, or in a manifest file."""
    root = root.absolute()
    try:
        if root.is_dir():
            return _read_folder(unwrap(root))
        if not root.exists() or is_recording(root):
            problem = "is a single recording" if root.exists() else "does not exist"
            raise UserError(f"{root} {problem}. Set data.root to one of: {_LAYOUTS}.")
        return read_manifest_dataset(root)
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from error


def mark_of(folder: Path) -> str | None:
    """The list by which a folder's layout is known, if it has one."""
    return next((mark for mark in _READER_BY_MARK if (folder / mark).exists()), None)


def unwrap(root: Path) -> Path:
    """The dataset's own folder, where unpacking an archive has put it one level down."""
    if mark_of(root):
        return root
    folders = [folder for folder in subfolders(root) if folder.name != ARCHIVES]
    return folders[0] if len(folders) == 1 and mark_of(folders[0]) else root


def _read_folder(root: Path) -> Dataset:
    if mark := mark_of(root):
        return _READER_BY_MARK[mark](root)
    # Taking folder names for classes, where a list says otherwise, would train on wrong labels in silence.
    tables = [path for path in sorted(root.glob("[!.]*.[cCtT][sS][vV]")) if _is_manifest(path)]
    if lists := [*tables, *filter(mark_of, subfolders(root))]:
        raise UserError(
            f"{root} holds a manifest or a dataset of its own. Set data.root to the one that you mean, "
            f"or move it away to have the folders read as classes:{listing(lists)}"
        )
    files = find_recordings(root)
    if files and is_annotated(files):
        return read_annotated(root, files)
    if any("/" in name for name in files):
        return read_class_folders(root, files)
    raise UserError(f"{root} holds no {'labels' if files else 'recordings'}. Set data.root to one of: {_LAYOUTS}.")


def _is_manifest(path: Path) -> bool:
    with suppress(UserError):
        return find_header(read_lines(path), REQUIRED) is not None
    return False

"""Finding a dataset's files on disk."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path

from asc.audio import is_recording
from asc.errors import UserError, listing
from asc.files import content_digest

MOST_FILES = 1_000_000
_SYSTEM_FOLDERS = frozenset(
    {"lost+found", "__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
)
_PROBE_BYTES = 256


def locate(folder: Path, name: str) -> tuple[str, Path]:
    """The id and the path of a file named in a list that lies in `folder`. Spellings of one path get one id."""
    name = os.path.normpath(name.replace("\\", "/")).replace(os.sep, "/")
    path = Path(os.path.expanduser(name)) if name.startswith("~/") else folder / name  # noqa: PTH111 (never raises)
    if name.startswith(("/", "~/")) and path.is_relative_to(folder):
        name = path.relative_to(folder).as_posix()
    if not name.isascii() and not os.path.lexists(path):  # macOS writes accents apart from their letters
        decomposed = folder / unicodedata.normalize("NFD", name)
        path = decomposed if os.path.lexists(decomposed) else path
    return name, path


def check_present(paths: Iterable[Path], source: Path) -> None:
    """Name every file that `source` lists and the disk lacks."""
    missing = [name for name in dict.fromkeys(map(str, paths)) if not os.path.isfile(name)]  # noqa: PTH113 (never raises)
    if missing:
        raise UserError(
            f"{source} names {len(missing)} missing file{'s' * (len(missing) > 1)}. "
            f"Put the files in place, or correct or remove their rows:{listing(missing)}"
        )


def subfolders(folder: Path) -> list[Path]:
    return sorted(Path(entry) for entry in visible_entries(folder) if entry.is_dir())


def find_recordings(root: Path) -> dict[str, Path]:
    """Every recording beneath `root` by its id, in the order of the ids."""
    found = {}
    for seen, (name, path) in enumerate(_walk(root, "", frozenset())):
        if seen == MOST_FILES:
            raise UserError(f"{root} holds over {MOST_FILES:,} files, the limit. Give the dataset's own folder.")
        if is_recording(path):
            if not name.isprintable() and name.encode(errors="ignore").decode() != name:
                raise UserError(f"The name of {str(path)!a} is not UTF-8. Rename it.")
            composed = unicodedata.normalize("NFC", name)
            if composed in found:
                raise UserError(f"Two files are named {path}, with their accents stored differently. Rename one.")
            found[composed] = path
    return dict(sorted(found.items()))


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", above | {real})
        else:
            yield prefix + entry.name, folder / entry.name


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise UserError(f"The folder {folder} cannot be read: {error.strerror}. Check its permissions.") from error


def identical_files(paths: Iterable[Path]) -> list[list[Path]]:
    """The sets of files with equal bytes. Only files that agree in size and in scattered samples are read whole."""
    keys: list[Callable[[Path], Hashable]] = [partial(_probe, count=1), partial(_probe, count=64), content_digest]
    try:
        # Empty files are faults, which the audio reader names, and not copies of each other.
        alike = [same for same in _alike(dict.fromkeys(paths), os.path.getsize) if same[0].stat().st_size]
        for key in keys:
            alike = [same for candidates in alike for same in _alike(candidates, key)]
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}. Repair or remove it.") from error
    return alike


def _alike(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    by_key = defaultdict(list)
    for path in paths:
        by_key[key(path)].append(path)
    return [same for same in by_key.values() if len(same) > 1]


def _probe(path: Path, count: int) -> int:
    with path.open("rb", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        blocks = []
        for index in range(count):
            stream.seek(size * (4 * index + 1) // (4 * count))
            blocks.append(stream.read(_PROBE_BYTES))
    return hash(tuple(blocks))

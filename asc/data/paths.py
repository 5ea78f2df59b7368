"""Finding a dataset's files on disk."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from asc.audio import SPECTROGRAM_SUFFIX, is_recording
from asc.errors import UserError, listing

MOST_FILES = 1_000_000
MOST_DEPTH = 100
_SYSTEM_NAMES = {
    *("lost+found", "__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"),
    *("Thumbs.db", "desktop.ini", "Icon\r"),
}
# A folder with one of these holds what a program made: asc's runs, a Python environment, a cache.
_MADE_BY_A_PROGRAM = frozenset({".locks", "run.json", "report.json", "pyvenv.cfg", "CACHEDIR.TAG"})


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


class Inventory:
    """Everything beneath a folder, by its path from there, in the order of those paths."""

    def __init__(self, root: Path, without: Iterable[Path] = ()) -> None:
        """The files and folders `without` are passed over."""
        self.root, self._without, self._seen = root, set(map(str, without)), 0
        self.recordings: dict[str, Path] = {}
        self.others: dict[str, Path] = {}
        self.dead_links: dict[str, Path] = {}
        self.passed_over: list[str] = []  # folders that programs made
        self.folders: list[str] = []  # those directly beneath the root
        for name, entry in sorted(self._walk(str(root), "", frozenset()), key=lambda pair: pair[0]):
            path = Path(entry.path)
            if not entry.is_file():
                (self.dead_links if entry.is_symlink() else self.others)[name] = path
            elif not is_recording(path):
                self.others[name] = path
            elif not name.isprintable() and name.encode(errors="ignore").decode() != name:
                raise UserError(f"The name of {str(path)!a} is not UTF-8. Rename it.")
            elif self.recordings.setdefault(name, path) is not path:
                raise UserError(f"Two files are named {path}, with their accents stored differently. Rename one.")

    def keep_one_kind(self, spectrograms: bool) -> "Inventory":
        """A model takes audio or .npy files. Where both are here, those that it does not take are no recordings."""
        arrays = {name for name in self.recordings if name.lower().endswith(SPECTROGRAM_SUFFIX)}
        if 0 < len(arrays) < len(self.recordings):
            for name in sorted(self.recordings.keys() - arrays if spectrograms else arrays):
                self.others[name] = self.recordings.pop(name)
        return self

    def _walk(self, folder: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        real = os.path.realpath(folder)
        if real in above:  # a link back up the tree
            return
        if len(above) > MOST_DEPTH:
            raise UserError(
                f"{self.root / prefix.partition('/')[0]} has folders over {MOST_DEPTH} deep, the limit. Flatten them."
            )
        entries = _entries(folder)
        if prefix and not _MADE_BY_A_PROGRAM.isdisjoint(entry.name for entry in entries):
            self.passed_over.append(prefix)
            return
        self._seen += len(entries)
        if self._seen > MOST_FILES:
            raise UserError(f"{self.root} holds over {MOST_FILES:,} files, the limit. Give the dataset's own folder.")
        for entry in filter(_is_visible, entries):
            name = prefix + unicodedata.normalize("NFC", entry.name)
            if entry.path in self._without:
                continue
            if entry.is_dir():
                self.folders += [name] * (not prefix)
                yield from self._walk(entry.path, f"{name}/", above | {real})
            else:
                yield name, entry


def find_recordings(root: Path) -> dict[str, Path]:
    """Every recording beneath `root`. A dead link counts as one, so that opening it names it."""
    inventory = Inventory(root)
    return dict(sorted((inventory.recordings | inventory.dead_links).items()))


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    return list(filter(_is_visible, _entries(folder)))


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        raise UserError(f"The folder {folder} cannot be read: {error.strerror}. Check its permissions.") from error


def _is_visible(entry: os.DirEntry[str]) -> bool:
    return not entry.name.startswith((".", "~$")) and entry.name not in _SYSTEM_NAMES  # ~$ is an open workbook's lock

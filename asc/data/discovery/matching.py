"""Which recording a label file means, where it does not give the path."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from asc.data.paths import check_present, locate
from asc.data.words import stem
from asc.errors import UserError, listing

_ADDED = "labels?|annotations?|annotated|annot|selections?|events?|segments?|marks|markers|regions|audacity|raven|gt"
_ADDED_WORD = re.compile(rf"[ _-]({_ADDED})$|^({_ADDED})[ _-]", re.IGNORECASE)
_ELSEWHERE = re.compile(r"/|~/|\.\./|[A-Za-z]:/|\w+://")  # a path on another machine, or on a server
_UPLOADED = re.compile(r"(?<=/upload/)(?:\d+/)?[0-9a-f]{8}-")  # Label Studio's prefix


def loose(name: str) -> str:
    """A file's name without the case and the characters that Windows, a spreadsheet or an upload may change."""
    return re.sub(r"[^\w.-]", "", _folded(name).strip().replace(" ", "_"))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Recordings:
    """Finds recordings by their names. x.wav and x.mp3 in one folder are one recording, and are found together."""

    def __init__(self, find: Callable[[], Iterable[Path]]) -> None:
        self._find = find  # called only if a name has to be looked up

    @cached_property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(self._find()))

    @cached_property
    def by_name(self) -> dict[str, list[Path]]:
        """By `loose` name, with its suffix and without."""
        found = defaultdict(list)
        for path in self.paths:
            for name in {loose(path.name), loose(stem(path.name))}:
                found[name].append(path)
        return dict(found)

    @cached_property
    def _by_folder(self) -> dict[Path, dict[str, list[Path]]]:
        found: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for path in self.paths:
            for name in {path.name, stem(path.name)}:
                found[path.parent][_folded(name)].append(path)
        return found

    def named_by(self, label_file: Path) -> list[Path]:
        """The recording that x.txt, x.Table.1.selections.txt or x_labels.txt is named after.

        It lies in the same folder, unless that folder holds only labels.
        """
        beside = self._by_folder.get(label_file.parent)
        for name in _shorter_names(label_file.name):
            found = (
                beside.get(_folded(name)) if beside else self._nearest(self.by_name.get(loose(name), []), label_file)
            )
            if found:
                # On some systems X.wav and x.wav are two files.
                return [path for path in found if name in (path.name, stem(path.name))] or found
        return []

    def listed_in(self, label_file: Path, names: Iterable[str]) -> dict[str, list[tuple[str, Path]]]:
        """For each name in a manifest, the files that it means, with their paths from the manifest's folder.

        Names are paths from that folder. They are looked for elsewhere only if none of them exists there.
        If only some files are missing, other files with their names would be the wrong ones.
        """
        folder = label_file.parent
        located = {name: locate(folder, name) for name in dict.fromkeys(names)}
        missing = [name for name, (_, path) in located.items() if not os.path.isfile(path)]  # noqa: PTH113 (never raises)
        found = {name: [pair] for name, pair in located.items()}
        if len(missing) == len(located):
            claimed: dict[Path, str] = {}
            for name in missing:
                above = locate(folder.parent, name)[1]  # DCASE's lists lie in a folder beside the audio's
                is_above = "/" in located[name][0] and os.path.isfile(above)  # noqa: PTH113
                paths = [above] if is_above else self.listed_as(name, label_file)
                written = posixpath.dirname(located[name][0])
                if paths and claimed.setdefault(paths[0], written) == written:
                    found[name] = [(Path(os.path.relpath(path, folder)).as_posix(), path) for path in paths]
        check_present((path for name in missing for _, path in found[name]), label_file)
        return found

    def listed_as(self, written: str, label_file: Path) -> list[Path]:
        """The recording whose path ends as written. For a path on another machine, the name is enough."""
        written = written.replace("\\", "/")
        if elsewhere := _ELSEWHERE.match(written):
            written = _UPLOADED.sub("", unquote(written)).replace("?d=", "").partition("?")[0]
        *folders, name = posixpath.normpath(written).casefold().split("/")
        found = self.by_name.get(loose(name), [])
        upwards = {path: [part.casefold() for part in reversed(path.parent.parts)] for path in found}
        shared = {path: len(posixpath.commonprefix([folders[::-1], upwards[path]])) for path in found}
        least = max(shared.values(), default=0) if elsewhere else len(folders)
        found = [path for path in found if shared[path] >= least]
        exact = [path for path in found if name in (path.name.casefold(), stem(path.name).casefold())]
        return self._nearest(exact or found, label_file)

    @staticmethod
    def _nearest(found: list[Path], label_file: Path) -> list[Path]:
        """Of recordings with one name, that whose folders have most in common with the label file's."""
        if len(found) < 2:
            return found
        own = {*label_file.parent.parts, label_file.stem}
        shared = {path: len(own.intersection(path.parent.parts)) for path in found}
        found = [path for path in found if shared[path] == max(shared.values())]
        if len({path.with_suffix("") for path in found}) > 1:
            raise UserError(
                f"{label_file} could mean any of these recordings. Put it beside its recording, or write whole paths "
                f"in it:{listing(found)}"
            )
        return found


def _shorter_names(name: str) -> Iterator[str]:
    """The name without its suffixes, one by one. rec1.5.txt is never cut to rec1."""
    while (shorter := re.sub(r"\.(Table\.\d+|[^\W\d][^.]*)$", "", name)) != name:
        yield (name := shorter)
        if (bare := _ADDED_WORD.sub("", name)) != name:
            yield bare

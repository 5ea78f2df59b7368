"""Lists that only name recordings, such as train.txt and testing_list.txt. They hold no labels, but may be a split."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from asc.data.clips import Clip
from asc.data.discovery.matching import Recordings
from asc.data.labels.columns import header_score
from asc.data.labels.text_files import read_lines, trim
from asc.data.recording import Understood
from asc.data.words import GENERIC, Side, side_named, words
from asc.errors import UserError, listing

_LIST_WORDS = GENERIC | {"all", "list", "filelist", "filenames", "names", "paths", "ids", "index"}


def bare_list(path: Path, recordings: Recordings) -> list[Path] | None:
    """Its recordings, if it has one on each line and nothing else. Not robin.txt, whose name may be a label."""
    if _subject(path) and not isinstance(_side(path), str):
        return None
    try:
        lines = [name for line in read_lines(path) if (name := trim(line))]
        names = lines[1:] if header_score(lines[:1]) else lines
        return [found for pairs in recordings.listed_in(path, names).values() for _, found in pairs] or None
    except UserError:
        return None


def with_listed_sides(
    clips: Sequence[Clip], lists: Mapping[Path, list[Path]], understood: Understood
) -> tuple[list[Clip], list[Path]]:
    """The clips, and the lists that gave them their sides. Lists that hold out no clip are no split."""
    sides = {path: side for path in lists if (side := _side(path)) is not None}
    labelled = {clip.path for clip in clips}
    if all(side == "train" or labelled.isdisjoint(lists[path]) for path, side in sides.items()):
        return list(clips), []
    side_of: dict[Path, Side] = {}
    both = [each for path, side in sides.items() for each in lists[path] if side_of.setdefault(each, side) != side]
    both += [
        clip.path for clip in clips if clip.path in side_of and clip.annotation.side not in (None, side_of[clip.path])
    ]
    names = ", ".join(dict.fromkeys(path.name for path in sides))
    if both:
        raise UserError(
            f"The lists {names} put recordings on a second side of a split. Keep one split, and each recording in one "
            f"part of it:{listing(dict.fromkeys(both))}"
        )
    understood.folds.append(f"from {names}")
    return [clip.on_side(side_of[clip.path]) if clip.path in side_of else clip for clip in clips], list(sides)


def _subject(path: Path) -> str:
    return " ".join(word for word in words(path.stem) if word not in _LIST_WORDS)


def _side(path: Path) -> Side | None:
    return side_named(_subject(path))

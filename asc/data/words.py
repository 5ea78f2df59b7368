"""The words in names and cells: those that say only "audio", and those that name a side of a split."""

import posixpath
import re
from collections.abc import Iterable, Sequence

Side = str | int  # "train", "validation" or "test", or the number of the fold that tests a recording

_WORD = re.compile(r"\d+|[^\W\d_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
GENERIC = {
    *("audio", "audios", "sound", "sounds", "recording", "recordings", "rec", "clip", "clips", "wavs"),
    *("sample", "samples", "file", "files", "data", "dataset"),
    *("wav", "flac", "ogg", "opus", "aiff"),
}
FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,9})(?:[.,]0+)?", re.IGNORECASE)
_SIDES = {
    "train": re.compile(r"train(ing)?(set|data)?"),
    "validation": re.compile(r"(val|valid|validation|dev|development)(set|data)?"),
    "test": re.compile(r"(test|testing|eval|evaluate|evaluation|holdout|heldout)(set|data)?"),
}
_FILLERS = frozenset({"set", "data", "split", "audio", "files", "clips"})


def words(name: str) -> list[str]:
    """In lower case, with numbers apart: "BeginTime (s)" gives begin, time and s."""
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).casefold())


def stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def is_generic(name: str) -> bool:
    """Whether a folder's name, such as "audio files", says only that it holds recordings."""
    own = words(name.casefold().replace("mp3", "wav"))
    return bool(own) and GENERIC.issuperset(own)


def side_named(name: str) -> Side | None:
    """The side that a name stands for and says nothing beside: train_set, but not train_station."""
    own = [word for word in words(name) if word not in _FILLERS]
    return _side_among(own) if len(own) == 1 + ("fold" in own) else None


def split_among(names: Iterable[str]) -> dict[str, Side]:
    """The sides that some of these sibling names mention, if they mention several. "train" alone is a scene."""
    sides = {name: side for name in set(names) if (side := _side_among(words(name))) is not None}
    if "train" not in sides.values() and "test" in sides.values():  # DCASE's development and evaluation
        sides = {name: "train" if "dev" in name.casefold() else side for name, side in sides.items()}
    return sides if len(set(sides.values())) > 1 else {}


def split_in_paths(paths: Sequence[Sequence[str]]) -> tuple[int, dict[str, Side]]:
    """The first depth at which these lists of folders part into a split, and its folders' sides."""
    for depth in range(max(map(len, paths), default=0)):
        if sides := split_among(folders[depth] for folders in paths if len(folders) > depth):
            return depth, sides
    return 0, {}


def _side_among(own: list[str]) -> Side | None:
    named = {side for side, pattern in _SIDES.items() if any(map(pattern.fullmatch, own))}
    if len(named) == 1:
        return named.pop()
    fold = re.search(r"\bfold (\d{1,9})\b", " ".join(own))
    return int(fold[1]) if fold else None


def is_background(label: str) -> bool:
    """Whether a class folder of this name holds sound of no class, for a tagger or a detector."""
    return label.casefold() == "background"

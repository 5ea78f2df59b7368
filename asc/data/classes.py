"""Checks on labels: misspelled classes, lists of classes, and audio with two labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from asc.data.clips import Clip
from asc.data.labels.annotation import conflicts
from asc.data.recording import check_classes
from asc.errors import UserError, listing
from asc.iterables import index_by

_WORD = re.compile(r"[^\W\d_]{3}")
_NO_DECIMALS = re.compile(r"(?<=\d)\.0+$")  # 1.0 is how pandas writes 1 in a column with a gap
_AROUND_A_PART = " []{}'\""
_FAILED_FORMULAS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"})


def check_names(classes: set[str], source: object) -> None:
    check_classes(classes)
    check_spelling("labels", classes, source)
    if failed := sorted(classes & _FAILED_FORMULAS):
        raise UserError(
            f"{source} has a spreadsheet's errors as labels. Correct or remove those rows:{listing(failed)}"
        )


def check_labels(labels: Iterable[str | None], source: object) -> None:
    check_names(classes := set(filter(None, labels)), source)
    if lists := _lists_among(classes):
        raise UserError(
            f"{source} has labels that are lists of classes, and a clip can have only one class. To learn them all, "
            "add task=tag. Otherwise keep one in each. If a mixture is a class of its own, name it without the mark, "
            f"as in 'speech over music':{listing(map(repr, lists))}"
        )


def check_spelling(kind: str, names: Iterable[str], source: object) -> None:
    """Refuse Dog beside dog. Short symbols, such as the phonemes s and S or the chords Cm7 and CM7, may differ so."""
    spellings = index_by(sorted(set(names)), _spelling_key)
    if clashes := [" and ".join(map(repr, same)) for same in spellings.values() if len(same) > 1]:
        raise UserError(f"{source} has {kind} that differ only as typed. Spell each one way:{listing(clashes)}")


def _spelling_key(name: str) -> str:
    return _normalised(name) if _WORD.search(name) else _NO_DECIMALS.sub("", name.strip())


def _normalised(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d])", " ", plain).split()).rstrip(".")


def _lists_among(classes: set[str]) -> list[str]:
    """Labels whose parts are classes too, or occur in other lists. Not "Sparrow, house" beside "Sparrow, song"."""
    parts = {
        name: {_normalised(part.strip(_AROUND_A_PART)) for part in re.split("[,;|]", name)} - {""} for name in classes
    }
    single = {part for own in parts.values() if len(own) == 1 for part in own}
    listed = Counter(part for own in parts.values() if len(own) > 1 for part in own)
    return sorted(
        name
        for name, own in parts.items()
        if len(own) > 1 and (own & single or (all if ", " in name else any)(listed[part] > 1 for part in own))
    )


def split_lists(labels: set[str], spaced: bool = True) -> dict[str, list[str]]:
    """The classes in each label. If `spaced`, a comma and a space part them too, where one such is clearly a list."""
    marks = "[,;|]" if spaced and any(", " in name for name in _lists_among(labels)) else ",(?! )|[;|]"
    parts = {name: re.split(marks, name) for name in labels}
    return {
        name: [bare for part in own if (bare := part.strip(_AROUND_A_PART) if len(own) > 1 else part)]
        for name, own in parts.items()
    }


def check_one_label(clips: Sequence[Clip], copies: Sequence[list[Path]], source: object) -> None:
    """Refuse audio with two labels, in one file or in copies of it."""
    original_of = {path: same[0] for same in copies for path in same}
    labelled = (clip for clip in clips if clip.annotation.label)
    by_sound = index_by(labelled, lambda clip: original_of.get(clip.path, clip.path))
    found = [
        f"{' and '.join(dict.fromkeys(clip.name for clip in own))}: {text}"
        for own in by_sound.values()
        if len(own) > 1
        for text in conflicts(clip.annotation.stretch for clip in own)
    ]
    if found:
        raise UserError(
            f"{source} gives the same audio different labels, and a moment can have only one. Keep one, move their "
            "boundaries, or give the overlap a label of its own. To learn sounds that overlap, add task=detect, or for "
            f"labels without times task=tag:{listing(found)}"
        )

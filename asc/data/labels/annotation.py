"""Annotations: the common form of all label files."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from asc.data.words import Side
from asc.errors import UserError

OVERLAP_TOLERANCE = 0.001  # seconds: boundaries that differ by rounding
SILENCE, UNKNOWN = "silence", "unknown"  # what asc answers in place of a class

Stretch = tuple[float, float, str]  # onset and offset in seconds, label


class Annotation(NamedTuple):
    """A label on a recording, or on a stretch of one. Annotations may overlap."""

    label: str  # "" where the file gives none
    onset: float = 0.0
    offset: float = math.inf
    recording: str = ""  # as the file writes it; "" for the recording that the file is named after
    group: str = ""
    side: Side | None = None
    tags: Mapping[str, str] = MappingProxyType({})
    line: int = 0
    origins: tuple[tuple[str, str], ...] = ()  # each unused column that could be the group, with its value

    @property
    def stretch(self) -> Stretch:
        return self.onset, self.offset, self.label


@dataclass(frozen=True)
class LabelFile:
    """A file of annotations, or one sheet of a workbook."""

    path: Path
    kind: str  # for the user, as in "Raven table"
    annotations: Sequence[Annotation]
    label_name: str = ""  # the column or tier that gave the labels
    ignored: Sequence[str] = ()  # the other columns or tiers
    sheet: str = ""
    empty_rows: Sequence[Annotation] = ()  # each lists a recording as holding no event
    no_class: Sequence[Annotation] = ()  # where asc itself wrote silence or unknown
    points: int = 0  # labels without a length, which are not among the annotations
    other_sheets: Sequence[str] = ()  # those of its workbook that gave no labels

    @property
    def eventless(self) -> list[str]:
        return [each.recording for each in self.empty_rows]

    @property
    def is_manifest(self) -> bool:
        """Whether it names its recordings."""
        return bool(self.empty_rows) or any(each.recording for each in self.annotations)

    @property
    def numbers_classes(self) -> bool:
        """Whether it counts its labels from 0 or 1, each once, as a legend does."""
        count = len(self.annotations)
        ids = {each.recording for each in self.annotations if each.offset == math.inf}
        is_counted = any(ids == set(map(str, range(first, first + count))) for first in (0, 1))
        return is_counted and len({each.label for each in self.annotations}) == count > 1


class NoLabels(UserError):
    """The file is in no form from which asc can take labels."""


class OnlyText(NoLabels):
    """A table has transcriptions and nothing else. `texts` are those of a column whose name leaves that in doubt."""

    def __init__(self, message: str, texts: Sequence[str]) -> None:
        super().__init__(message)
        self.texts = texts


def choose_label(where: object, kind: str, names: Sequence[str], wanted: Sequence[str]) -> int:
    """The index of the first name that `data.label` asks for. If it asks for none, there must be just one."""
    if not wanted and len(names) > 1:
        raise UserError(f"{where} has several {kind}s that may hold the labels. {label_choices(kind, names)}")
    plain = [_comparable(name) for name in names]
    for name in map(_comparable, wanted or names):
        if plain.count(name) > 1:
            raise UserError(f"{where} has several {kind}s named {name}. Keep one.")
        if name in plain:
            return plain.index(name)
    raise NoLabels(f"{where} has no {kind} named {' or '.join(wanted)}. {label_choices(kind, names)}")


def label_choices(kind: str, names: Iterable[str]) -> str:
    return f"Set data.label to the {kind} with the labels: {', '.join(filter(None, names)) or 'it has none'}."


def _comparable(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def join_overlaps(annotations: Iterable[Annotation]) -> list[Annotation]:
    """In order of time, with the overlapping stretches of each label joined."""
    joined: list[Annotation] = []
    for each in sorted(annotations, key=lambda each: (each.label, each.onset)):
        if joined and joined[-1].label == each.label and each.onset < joined[-1].offset:
            joined[-1] = joined[-1]._replace(offset=max(each.offset, joined[-1].offset))
        else:
            joined.append(each)
    return sorted(joined, key=lambda each: each.stretch)


def conflicts(stretches: Iterable[Stretch]) -> list[str]:
    """Describe the stretches of one file that overlap an earlier one with another label."""
    found = []
    furthest: list[Stretch] = []  # the two that reach furthest with different labels
    for stretch in sorted(stretches):
        onset, offset, label = stretch
        rival = next((other for other in furthest if other[2] != label), None)
        if rival and min(rival[1], offset) - onset > OVERLAP_TOLERANCE:
            found.append(f"{_describe(rival)} overlaps {_describe(stretch)}")
        first, *rest = sorted([*furthest, stretch], key=lambda other: -other[1])
        furthest = [first, *[other for other in rest if other[2] != first[2]][:1]]
    return found


def _describe(stretch: Stretch) -> str:
    onset, offset, label = stretch
    return f"{label!r} ({onset:.12g} s to {'the end' if offset == math.inf else f'{offset:.12g} s'})"

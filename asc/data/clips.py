"""A clip is an annotation together with its audio file. Also helpers for lists of clips and names."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from asc.data.labels.annotation import Annotation
from asc.data.recording import Recording
from asc.data.words import Side

MOST_NAMED = 30


class Clip(NamedTuple):
    name: str  # its file's id
    path: Path
    annotation: Annotation
    label_file: Path | None = None  # None where its folder is its class
    is_background: bool = False  # it lies in a folder for sound of no class

    @property
    def from_folder(self) -> bool:
        return self.label_file is None

    def on_side(self, side: Side) -> "Clip":
        return self._replace(annotation=self.annotation._replace(side=side))


def recording_of(clip: Clip, group: str) -> Recording:
    label, onset, offset, *_ = clip.annotation
    end = None if offset == math.inf else offset
    name = clip.name
    if onset or end is not None:
        name += f"#{onset:.12g}-" if end is None else f"#{onset:.12g}-{end:.12g}"
    return Recording(name, clip.path, label or None, group, onset, end, dict(clip.annotation.tags))


def some(names: Iterable[object], most: int = MOST_NAMED) -> str:
    """The first names, as in "a, b and 7 more"."""
    listed = list(map(str, names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

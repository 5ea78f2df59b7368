"""Audacity label files: x.txt labels stretches of x.wav."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from asc.data.annotations import Stretch, check_spelling, conflicts, parse_times, stretch_id
from asc.data.folds import with_folds
from asc.data.groups import join_groups
from asc.data.recording import Dataset, Recording
from asc.data.tables import read_lines, trim
from asc.errors import UserError, listing

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_TIMES = re.compile(rb'\W*\d[\d.,"]*[\t ]+[\d.,"]+[\t ]')

log = logging.getLogger(__name__)


def read_labels(path: Path) -> list[Stretch]:
    """(onset, offset, label) in order of time. Point labels are left out, and overlaps of one label are joined."""
    cells, labels = [], []
    for number, line in enumerate(map(trim, read_lines(path)), 1):
        parts = line.split("\t") if "\t" in line else line.split(maxsplit=2)
        onset, offset, label, *rest = [*map(_unquoted, parts), "", "", ""]
        if onset.startswith("\\") or not any([onset, offset, label, *rest]):  # a frequency range, or an empty row
            continue
        if not offset or any(rest):
            raise UserError(
                f"{path}, line {number}: {line[:80]!r} is not an onset, an offset and a label with tabs between them. "
                "Write the file with Audacity's Export Labels."
            )
        cells.append((number, onset, offset))
        labels.append(label)
    stretches = []
    for (number, *_), (start, end), label in zip(cells, parse_times(path, cells), labels, strict=True):
        if end < start:
            raise UserError(f"{path}, line {number}: the label ends before it starts. Give its onset, then its offset.")
        if end > start:
            if not label:
                raise UserError(f"{path}, line {number}: the label has no text. Name its class, or remove it.")
            stretches.append((start, end, label))
    if cells and not stretches:
        raise UserError(f"{path} has only point labels. Select a stretch of audio before adding each label.")
    if found := conflicts(stretches):
        raise UserError(
            f"{path} has overlapping labels that differ. Move their boundaries, or give the overlap a label of its "
            f"own:{listing(found)}"
        )
    return _join_overlaps(stretches)


def _unquoted(cell: str) -> str:
    """Audacity writes quotes as they are, but a spreadsheet wraps a whole cell in them."""
    match = _QUOTED.fullmatch(trim(cell))
    return trim(match[1].replace('""', '"') if match else cell)


def _join_overlaps(stretches: list[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for onset, offset, label in sorted(stretches):
        if joined and joined[-1][2] == label and onset < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(offset, joined[-1][1]), label)
        else:
            joined.append((onset, offset, label))
    return joined


def is_annotated(files: Mapping[str, Path]) -> bool:
    """Whether label files, and not folders, name the classes. A transcript beside a clip is no label file."""
    described = {name: found for name, path in files.items() if (found := _label_file(path))}
    if not any("/" in name for name in files):
        return bool(described)
    annotated = [name for name, path in described.items() if _starts_with_times(path)]
    return 2 * len(annotated) >= len(files) or any("/" not in name for name in annotated)


def read_annotated(root: Path, files: Mapping[str, Path]) -> Dataset:
    recordings = []
    unlabelled = []
    for name, path in files.items():
        label_file = _label_file(path)
        stretches = read_labels(label_file) if label_file else []
        if not stretches:
            unlabelled.append(name)
        # Files that share a label file, x.wav and x.mp3, are one recording.
        group = name.removesuffix(path.suffix)
        recordings += [
            Recording(stretch_id(name, on, off), path, label, group, on, off) for on, off, label in stretches
        ]
    if not recordings:
        raise UserError(f"The label files in {root} are empty. Label stretches in Audacity, then use Export Labels.")
    if unlabelled:
        log.warning("Left out, since no label file describes them:%s", listing(unlabelled))
    check_spelling("labels", (str(recording.label) for recording in recordings), root)
    return with_folds(join_groups(recordings))


def _label_file(recording: Path) -> Path | None:
    return next(filter(Path.is_file, map(recording.with_suffix, (".txt", ".TXT"))), None)


def _starts_with_times(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(_TIMES.match(stream.read(200).replace(b"\0", b"")))  # UTF-16 too, for read_labels to name

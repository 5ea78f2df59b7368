"""Audacity's label files: an onset, an offset and a label on each line."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from asc.data.labels.annotation import SILENCE, UNKNOWN, Annotation, LabelFile, Stretch
from asc.data.labels.text_files import read_lines, trim
from asc.data.labels.times import parse_times
from asc.errors import UserError
from asc.text import printable

FIRST_LINE = re.compile(r'[\s"]*\d[\d.,:eE+-]*[^\S\n]*"?[^\S\n]+"?[^\S\n]*\d[\d.,:eE+-]*([\s"]|$)')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# The format cannot quote a tab or a line break, so asc writes Unicode's pictures of them.
_TO_PICTURES = {code: 0x2400 + code for code in range(32)}
_FROM_PICTURES = {picture: code for code, picture in _TO_PICTURES.items()}
_SIX_DECIMALS, _MARKED = re.compile(r"\d+[.,]\d{6}"), re.compile(r"\d+\.\d{6}0")


def audacity_lines(stretches: Iterable[Stretch], classes: Collection[str]) -> Iterator[str]:
    """Times have Audacity's six decimals. A seventh marks a stretch of no class, for `read_audacity`."""
    for onset, offset, label in stretches:
        mark = "0" * (label not in classes)
        yield f"{onset:.6f}{mark}\t{offset:.6f}{mark}\t{printable(label.translate(_TO_PICTURES))}\n"


def read_audacity(path: Path) -> LabelFile:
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
        labels.append(label.translate(_FROM_PICTURES))
    annotations = []
    for (number, *_), (start, end), label in zip(cells, parse_times(path, cells), labels, strict=True):
        if end < start:
            raise UserError(f"{path}, line {number}: the label ends before it starts. Give its onset, then its offset.")
        if end > start:
            if not label:
                raise UserError(f"{path}, line {number}: the label has no text. Name its class, or remove it.")
            annotations.append(Annotation(label, start, end, line=number))
    if cells and not annotations:
        raise UserError(f"{path} has only point labels. Select a stretch of audio before adding each label.")
    by_asc = _lines_by_asc(cells, annotations)
    no_class = {each.line: each for each in annotations if each.line in by_asc and each.label in (SILENCE, UNKNOWN)}
    kept = [each for each in annotations if each.line not in no_class]
    return LabelFile(
        path, "Audacity label file", kept, no_class=[*no_class.values()], points=len(cells) - len(annotations)
    )


def _lines_by_asc(cells: Sequence[tuple[int, str, str]], annotations: Sequence[Annotation]) -> set[int]:
    """The marked lines. Audacity drops the mark when it saves, but the gapless timeline with its `unknown` remains."""
    ordered = sorted(annotations, key=lambda each: each.onset)
    gapless = bool(ordered) and ordered[0].onset == 0 and all(a.offset == b.onset for a, b in pairwise(ordered))
    is_timeline = gapless and any(each.label == UNKNOWN for each in ordered)
    marked = {line for line, *times in cells if all(map(_MARKED.fullmatch, times))}
    if is_timeline and not marked:
        return {line for line, *times in cells if all(map(_SIX_DECIMALS.fullmatch, times))}
    return marked


def _unquoted(cell: str) -> str:
    """Audacity writes quotes as they are, but a spreadsheet wraps a whole cell in them."""
    match = _QUOTED.fullmatch(trim(cell))
    return trim(match[1].replace('""', '"') if match else cell)

"""The labels that a user gives for a recording, to score its timeline by."""

import math
from pathlib import Path

from asc.data.annotations import Stretch, conflicts, parse_times
from asc.data.audacity import read_labels
from asc.data.manifest import REQUIRED, read_manifest
from asc.data.tables import find_header, read_lines, read_table
from asc.errors import UserError, listing


def read_reference(path: Path, recording: Path) -> list[Stretch]:
    """Audacity labels, or a table (.csv or .tsv): a timeline, or the rows of a manifest that name the recording."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Name a file of Audacity labels, a timeline's CSV or a manifest.")
    if path.suffix.lower() not in (".csv", ".tsv"):
        stretches = read_labels(path)
    elif find_header(read_lines(path), REQUIRED):
        rows = [row for row in read_manifest(path) if row.path.resolve() == recording.resolve()]
        stretches = [(row.onset, row.offset or math.inf, row.label) for row in rows if row.label]
    else:
        stretches = _read_timeline(path)
    if not stretches:
        raise UserError(f"{path} has no labels for {recording}. In a manifest, paths start from its own folder.")
    return stretches


def _read_timeline(path: Path) -> list[Stretch]:
    """A table as `asc segment` writes it."""
    rows = read_table(path, ("onset", "offset", "label"), ["path"])  # naming `path` catches a misspelt one
    times = parse_times(path, [(row.line, row["onset"], row["offset"]) for row in rows])
    stretches = [(*pair, row["label"]) for row, pair in zip(rows, times, strict=True) if row["label"]]
    if backward := [onset for onset, offset, _ in stretches if offset <= onset]:
        raise UserError(
            f"{path}: the stretch from {backward[0]:g} s does not end after it. Give its end as the offset."
        )
    if found := conflicts(stretches):
        raise UserError(f"{path} gives the same time different labels. Keep one recording's rows:{listing(found)}")
    return stretches


def fitted(path: Path, reference: list[Stretch], seconds: float, classes: list[str]) -> list[Stretch]:
    """The stretches, with open ends closed, and without the apostrophe that a CSV puts before a class like a formula.

    Labels past the end belong to another recording, or are in another unit.
    """
    last = max(onset if offset == math.inf else offset for onset, offset, _ in reference)
    if last > seconds + 1:
        raise UserError(
            f"{path} reaches {last:g} s, but the recording ends at {seconds:g} s. Give its times in seconds."
        )
    meant = {f"'{name}": name for name in classes if f"'{name}" not in classes}
    return [(min(onset, seconds), min(offset, seconds), meant.get(label, label)) for onset, offset, label in reference]

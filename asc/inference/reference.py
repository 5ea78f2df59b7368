"""The labels that a user gives for a recording, to score its timeline by."""

import math
from pathlib import Path

from asc.data.annotations import Stretch
from asc.data.audacity import read_labels
from asc.data.manifest import read_manifest
from asc.errors import UserError


def read_reference(path: Path, recording: Path) -> list[Stretch]:
    """From a manifest (.csv or .tsv) the rows that name the recording, or else Audacity labels."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Name a file of Audacity labels, or a manifest.")
    if path.suffix.lower() in (".csv", ".tsv"):
        rows = [row for row in read_manifest(path) if row.path.resolve() == recording.resolve()]
        stretches = [(row.onset, row.offset or math.inf, row.label) for row in rows if row.label]
    else:
        stretches = read_labels(path)
    if not stretches:
        raise UserError(f"{path} has no labels for {recording}. In a manifest, paths start from its own folder.")
    return stretches


def check_within(path: Path, reference: list[Stretch], seconds: float) -> list[Stretch]:
    """The stretches, with open ends closed. Labels past the end belong to another recording, or are in another unit."""
    last = max(onset if offset == math.inf else offset for onset, offset, _ in reference)
    if last > seconds + 1:
        raise UserError(
            f"{path} reaches {last:g} s, but the recording ends at {seconds:g} s. Give its times in seconds."
        )
    return [(min(onset, seconds), min(offset, seconds), label) for onset, offset, label in reference]

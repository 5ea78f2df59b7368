"""The labels that a user gives for a recording, and a timeline's agreement with them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asc.data.discovery.matching import Recordings
from asc.data.labels.annotation import SILENCE, UNKNOWN, Annotation, Stretch, conflicts, join_overlaps
from asc.data.labels.reading import FORMATS, read_label_file
from asc.data.paths import locate
from asc.errors import UserError, listing
from asc.inference.segment.settings import Segment


def read_reference(path: Path, recording: Path, label: str | None) -> list[Stretch]:
    """Any label file. Of a manifest, the rows that name the recording."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Name {FORMATS}.")
    try:
        files = read_label_file(path, [label] if label else [], names_recordings=False)
    except UserError as error:
        raise UserError(str(error).replace("data.label", "--label")) from error
    annotations = [each for file in files for each in (*file.annotations, *file.no_class) if each.label]
    names = _names_of(recording, path, annotations)
    stretches = [each.stretch for each in join_overlaps(each for each in annotations if each.recording in names)]
    if not stretches:
        raise UserError(f"{path} has no labels for {recording}. In a manifest, paths start from its own folder.")
    if found := conflicts(stretches):
        raise UserError(
            f"{path} gives the same time different labels, and a timeline has one. Keep one:{listing(found)}"
        )
    return stretches


def _names_of(recording: Path, path: Path, annotations: Sequence[Annotation]) -> set[str]:
    """How the file writes the recording: as a path from its folder, or else by its name."""
    located = {name: locate(path.parent, name)[1] for name in {each.recording for each in annotations} - {""}}
    if any(map(Path.is_file, located.values())):
        return {name for name, file in located.items() if file.resolve() == recording.resolve()}
    only = Recordings(lambda: [recording.absolute()])
    names = {name for name in located if only.listed_as(name, path)}
    if len(names) > 1:
        raise UserError(f"{path} has several files that could be {recording}. Keep one's rows:{listing(sorted(names))}")
    return names or {""}


def fitted(path: Path, reference: list[Stretch], seconds: float) -> list[Stretch]:
    """The stretches, with open ends closed. Labels past the end belong to another recording, or are in another unit."""
    last = max(onset if offset == math.inf else offset for onset, offset, _ in reference)
    if last > seconds + 1:
        raise UserError(
            f"{path} reaches {last:g} s, but the recording ends at {seconds:g} s. Give its times in seconds."
        )
    return [(min(onset, seconds), min(offset, seconds), label) for onset, offset, label in reference]


class Agreement(NamedTuple):
    label: str
    precision: float | None  # None if the label was never given
    recall: float | None  # None if the reference lacks it
    seconds: float  # in the reference
    found: float  # seconds in the timeline
    false_alarms: float  # of those, the seconds that the reference leaves unlabelled


def agreement(segments: Sequence[Segment], reference: Sequence[Stretch]) -> tuple[float, list[Agreement]]:
    """The accuracy over the labelled time, and each label's scores over all the time, by duration."""
    true, found, labelled, right = (defaultdict[str, float](float) for _ in range(4))
    for segment in segments:
        found[segment.label] += segment.offset - segment.onset
    first, reached = 0, 0.0
    for onset, offset, label in sorted(reference):
        onset = max(onset, reached)  # labels that overlap count once
        reached = max(reached, offset)
        while first < len(segments) and segments[first].offset <= onset:
            first += 1
        for index in range(first, len(segments)):
            segment = segments[index]
            if (shared := min(offset, segment.offset) - max(onset, segment.onset)) <= 0:
                break
            true[label] += shared
            labelled[segment.label] += shared
            right[label] += shared * (label == segment.label)
    # Unlabelled time is what silence and unknown stand for.
    classes = sorted({*true, *(found.keys() - {SILENCE, UNKNOWN})})
    rows = [
        Agreement(
            name,
            _share(right[name], found[name]),
            _share(right[name], true[name]),
            true[name],
            found[name],
            max(0.0, found[name] - labelled[name]),
        )
        for name in classes
    ]
    return _share(sum(right.values()), sum(true.values())) or 0.0, rows


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None

"""The true events that a user gives for the recordings of `asc detect`."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from asc.data.choices import Choices
from asc.data.classes import split_lists
from asc.data.discovery.label_search import LabelFiles, search
from asc.data.discovery.matching import Recordings
from asc.data.labels.annotation import Annotation, LabelFile, Stretch, join_overlaps
from asc.data.labels.reading import FORMATS, read_label_file
from asc.data.paths import Inventory, locate
from asc.errors import UserError, listing


def read_events(
    path: Path, recordings: Sequence[Path], label: str | None
) -> tuple[dict[Path, list[Stretch]], list[Path]]:
    """From a label file or a folder of them: the events by their recordings' resolved paths, and the files read."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Name {FORMATS}.")
    known = Recordings(lambda: [each.resolve() for each in recordings])
    try:
        files = _label_files(path.resolve(), known, [label] if label else [])
    except UserError as error:
        raise UserError(str(error).replace("data.label", "--label")) from error
    rows: dict[Path, list[Annotation]] = defaultdict(list)
    for file, own in files:
        annotations = [*file.annotations, *file.empty_rows] or [Annotation("")]
        meant = _meant(file, known) if file.is_manifest else {"": own}
        for each in annotations:
            for recording in meant[each.recording]:
                rows[recording].append(each)
    if not rows:
        raise UserError(f"{path} has no labels for these recordings. In a manifest, paths start from its own folder.")
    if untimed := [each for each, own in rows.items() if any(row.label and row.offset == math.inf for row in own)]:
        raise UserError(f"{path} has labels without an onset and an offset. Give both, for:{listing(untimed)}")
    parts = split_lists({row.label for own in rows.values() for row in own}, spaced=False)
    single = {
        each: [row._replace(label=name) for row in own for name in parts[row.label]] for each, own in rows.items()
    }
    events = {each: [row.stretch for row in join_overlaps(own)] for each, own in single.items()}
    return events, [file.path for file, _ in files]


def _label_files(path: Path, known: Recordings, labels: list[str]) -> list[tuple[LabelFile, list[Path]]]:
    if path.is_dir():
        return search(Inventory(path), known, Choices(label=labels, task="detect"), LabelFiles())
    files = read_label_file(path, labels, names_recordings=False, may_overlap=True)
    return [(file, known.paths if len(known.paths) == 1 else known.named_by(path)) for file in files]


def _meant(file: LabelFile, known: Recordings) -> dict[str, list[Path]]:
    """A manifest's names are paths from its folder. If none of those exists, they are matched by their ends."""
    names = {each.recording for each in (*file.annotations, *file.empty_rows)}
    located = {name: locate(file.path.parent, name)[1] for name in names}
    if not any(map(Path.is_file, located.values())):
        return {name: known.listed_as(name, file.path) for name in names}
    given = set(known.paths)
    return {name: list(given & {path.resolve()}) for name, path in located.items()}

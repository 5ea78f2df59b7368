"""One recording's events, for the programs in which people look at sound."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from asc.data.labels.audacity import audacity_lines
from asc.text import printable

if TYPE_CHECKING:
    from datetime import datetime

    from asc.inference.detect.detection import Detected


class Heard(NamedTuple):
    """What a label file may say besides the events."""

    classes: Sequence[str]
    band: tuple[float, float]  # Hz
    start: "datetime | None"


def _audacity(found: "Detected", heard: Heard) -> str:
    return "".join(audacity_lines((event[:3] for event in found.events), heard.classes))


def _raven(found: "Detected", heard: Heard) -> str:
    from asc.inference.detect.clock import clock_text

    times, band = ["Begin Time (s)", "End Time (s)"], ["Low Freq (Hz)", "High Freq (Hz)"]
    rows = [["Selection", "View", "Channel", *times, *band, "Annotation", "Probability", "Clock"]]
    for number, (onset, offset, label, probability) in enumerate(found.events, 1):
        place = [f"{onset:.6f}", f"{offset:.6f}", *(f"{hertz:.1f}" for hertz in heard.band)]
        notes = [printable(label), f"{probability:.4f}", clock_text(heard.start, onset)]
        rows.append([str(number), "Spectrogram 1", "1", *place, *notes])
    return "".join("\t".join(row if heard.start else row[:-1]) + "\n" for row in rows)


def _textgrid(found: "Detected", heard: Heard) -> str:
    """A tier for each class, as the intervals of one tier cannot overlap."""
    from praatio.textgrid import IntervalTier, Textgrid

    grid = Textgrid(0, end := round(found.seconds, 9))
    for name in heard.classes:
        own = [(onset, offset, printable(name)) for onset, offset, label, _ in found.events if label == name]
        grid.addTier(IntervalTier(printable(name), own, 0, end))
    with TemporaryDirectory() as folder:  # praatio writes only to a path
        grid.save(str(path := Path(folder, "grid")), "long_textgrid", includeBlankSpaces=True)
        return path.read_text(encoding="utf-8")


LABEL_FILES: dict[str, tuple[str, Callable[["Detected", Heard], str]]] = {
    "raven": (".Table.1.selections.txt", _raven),
    "audacity": (".txt", _audacity),
    "textgrid": (".TextGrid", _textgrid),
}


def label_paths(recordings: Sequence[Path], given: Sequence[Path], folder: Path, form: str) -> list[Path]:
    """In `folder`, with the subfolders that the recordings have beneath the paths that were `given`."""
    root = os.path.commonpath([os.path.abspath(each if each.is_dir() else each.parent) for each in given])  # noqa: PTH100
    names = [Path(os.path.relpath(each, root)) for each in recordings]
    stems = Counter(str(name.with_suffix("")).casefold() for name in names)
    bare = (name if stems[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix("") for name in names)
    return [folder / f"{name}{LABEL_FILES[form][0]}" for name in bare]

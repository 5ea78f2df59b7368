"""Recordings, splits and datasets: the common form of all layouts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from pathlib import Path

from asc.data.labels.annotation import Stretch
from asc.errors import UserError, check_choice

MOST_CLASSES = 2000  # a confusion matrix grows with their square
MOST_FOLDS = 2000  # an experiment trains on each
FEW_A_CLASS = 16  # training recordings


@dataclass(frozen=True, slots=True)
class Recording:
    """An audio file, or a time range in one. Nothing is decoded until features are needed.

    Args:
        id: Unique in its dataset and the same on every machine: the relative path, then "#onset-offset" if cut.
        path: The audio file, or a .npy spectrogram.
        label: The class, or None in an unlabelled evaluation set.
        group: Such as a speaker. A split that asc makes keeps the recordings of one group on one side.
        onset: The start, in seconds.
        offset: The end, in seconds. None is the end of the file.
        tags: The "device" and the "city", by which reports break scores down.
        events: For tagging and detection, in place of the label: (onset, offset, class) in the file's own time. They
            may overlap. An offset of infinity says only that the class is present somewhere.
        isolated: It holds one sound and little else, so its level shows when that sound is active.

    Example:
        >>> recording = Recording("dog/a.wav", Path("/data/dog/a.wav"), label="dog", group="garden")
    """

    id: str
    path: Path
    label: str | None
    group: str
    onset: float = 0.0
    offset: float | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    events: tuple[Stretch, ...] | None = None
    isolated: bool = False

    @property
    def stretches(self) -> tuple[Stretch, ...]:
        """Its events, or its one label as an event without times."""
        if self.events is not None:
            return self.events
        return ((0.0, math.inf, self.label),) if self.label else ()

    @property
    def labels(self) -> list[str]:
        """The classes that it holds, sorted."""
        return sorted({label for _, _, label in self.stretches})

    @property
    def is_timed(self) -> bool:
        """Whether it is known when each of its sounds is active."""
        return all(offset < math.inf for _, offset, _ in self.stretches)

    @property
    def truth(self) -> object:
        """All that is known of its classes, for digests."""
        return self.label if self.events is None or self.label is None else self.events


@dataclass(frozen=True)
class Split:
    train: Sequence[Recording]
    test: Sequence[Recording]
    aside: Sequence[Recording] = ()  # a fold's test side during validation: neither trained on nor scored
    validation: Sequence[Recording] = ()  # scored after each epoch; with data.validation=true, it is `test`

    @property
    def per_class(self) -> float:
        """The mean number of training recordings."""
        return len(self.train) / max(1, len(classes_of(self.train)))

    @property
    def held_out(self) -> Sequence[Recording]:
        """The validation recordings that are not the test side."""
        return () if self.validation is self.test else self.validation


def classes_of(recordings: Iterable[Recording]) -> list[str]:
    return sorted({label for recording in recordings for _, _, label in recording.stretches})


def has_times(recordings: Iterable[Recording]) -> bool:
    """Whether any has events, and times for them all."""
    return any(recording.stretches and recording.is_timed for recording in recordings)


def check_classes(labels: Iterable[str | None]) -> None:
    if len(classes := set(labels) - {None}) > MOST_CLASSES:
        some = ", ".join(map(repr, nsmallest(3, map(str, classes))))
        raise UserError(
            f"The data has {len(classes):,} classes ({some}, ...), and the limit is {MOST_CLASSES:,}. "
            "Check that the labels are classes and not the names of clips, or join some."
        )


@dataclass
class Understood:
    """How a dataset was read, in phrases for its user."""

    layout: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)  # unused columns with values on both sides of a split
    folds: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # recordings
    ignored: list[str] = field(default_factory=list)  # other files, columns and labels


@dataclass(frozen=True)
class Dataset:
    """Recordings and their folds. `with_folds` makes one from recordings alone.

    Args:
        recordings: All of them, from both sides.
        folds: The split of each fold, by its number.
        synthetic: Whether the audio is generated, so that reports say so.
        why_no_folds: The message for a user who asks for a fold, if the data allows training but no test.
        understood: How the data was read, for the lines that are printed before training.

    Example:
        >>> a, b = (Recording(name, Path(name), "dog", group=name) for name in ("a.wav", "b.wav"))
        >>> Dataset([a, b], {1: Split(train=[a], test=[b])}).classes
        ['dog']
    """

    recordings: Sequence[Recording]
    folds: Mapping[int, Split]
    synthetic: bool = False
    why_no_folds: str = ""
    understood: Understood = field(default_factory=Understood, compare=False)

    def __post_init__(self) -> None:
        check_classes(classes_of(self.recordings))
        if len(self.folds) > MOST_FOLDS:
            raise UserError(
                f"The data has {len(self.folds):,} folds, and the limit is {MOST_FOLDS:,}. "
                "If the fold column names speakers or places, rename it to group."
            )

    @property
    def classes(self) -> list[str]:
        """Every label, sorted: the same list for every fold."""
        return classes_of(self.recordings)

    def split(self, fold: int | str) -> Split:
        """A numbered fold, or with "all" every labelled recording and nothing to test."""
        if self.why_no_folds and fold != "all":
            raise UserError(self.why_no_folds)
        check_choice("data.fold", fold if type(fold) is int else str(fold), [*self.folds, "all"])  # True == 1.0 == 1
        if isinstance(fold, str):
            return Split([recording for recording in self.recordings if recording.label is not None], [])
        return self.folds[fold]

    def own_validation_split(self, fold: int | str) -> Split | None:
        """A dataset's own validation split. With None, a part of the training recordings is held out."""
        return None

"""What every layout is read into."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from pathlib import Path

from asc.errors import UserError, check_choice

MOST_CLASSES = 2000  # a confusion matrix grows with their square
MOST_FOLDS = 2000  # an experiment trains on each


@dataclass(frozen=True, slots=True)
class Recording:
    """A file, or a stretch of one. Nothing is decoded until features are needed."""

    id: str  # unique in its dataset and the same on every machine: the relative path, then "#onset-offset" if cut
    path: Path
    label: str | None  # None in an unlabelled evaluation set
    group: str  # recordings of one group never stand on both sides of a split that asc makes
    onset: float = 0.0
    offset: float | None = None
    tags: Mapping[str, str] = field(default_factory=dict)  # device, city


@dataclass(frozen=True)
class Split:
    train: Sequence[Recording]
    test: Sequence[Recording]
    aside: Sequence[Recording] = ()  # a fold's test side during validation: neither trained on nor scored
    validation: Sequence[Recording] = ()  # scored after each epoch; with data.validation=true, it is `test`

    @property
    def held_out(self) -> Sequence[Recording]:
        """The validation recordings that are not the test side."""
        return () if self.validation is self.test else self.validation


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
    leaks: list[str] = field(default_factory=list)  # sentences on what is no group, and is on both sides
    folds: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # recordings
    ignored: list[str] = field(default_factory=list)  # other files, columns and labels


@dataclass(frozen=True)
class Dataset:
    recordings: Sequence[Recording]
    folds: Mapping[int, Split]
    synthetic: bool = False
    why_no_folds: str = ""  # what is missing, when the data allows training but no test
    understood: Understood = field(default_factory=Understood, compare=False)

    def __post_init__(self) -> None:
        check_classes(recording.label for recording in self.recordings)
        if len(self.folds) > MOST_FOLDS:
            raise UserError(
                f"The data has {len(self.folds):,} folds, and the limit is {MOST_FOLDS:,}. "
                "If the fold column names speakers or places, rename it to group."
            )

    @property
    def classes(self) -> list[str]:
        """Every label, sorted: the same list for every fold."""
        return sorted({recording.label for recording in self.recordings if recording.label is not None})

    def split(self, fold: int | str) -> Split:
        """A numbered fold, or with "all" every labelled recording and nothing to test."""
        if self.why_no_folds and fold != "all":
            raise UserError(self.why_no_folds)
        check_choice("data.fold", fold if type(fold) is int else str(fold), [*self.folds, "all"])  # True == 1.0 == 1
        if isinstance(fold, str):
            return Split([recording for recording in self.recordings if recording.label is not None], [])
        return self.folds[fold]

    def own_validation_split(self, fold: int | str) -> Split | None:
        """For a dataset that cannot validate on a part of its training recordings, as others do."""
        return None

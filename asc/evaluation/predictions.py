"""A system's decisions on a set of clips: the source of every reported number."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from asc.errors import UserError
from asc.files import read_csv, write_csv
from asc.scores import fuse_scores, log_softmax

COLUMNS = ["id", "label", "predicted"]
DECIMALS = 6
FLOOR = -1e6  # stands for the logarithm of 0, so that means and losses stay finite


@dataclass(frozen=True)
class Predictions:
    classes: list[str]
    ids: list[str]
    labels: list[str | None]
    predicted: list[str]  # the likeliest class, unless a vote decided
    log_probabilities: np.ndarray  # (clips, classes); each row's exponentials add up to 1

    @cached_property
    def label_numbers(self) -> np.ndarray:
        """(clips,) positions in `classes`, and -1 for a clip without a label."""
        return self._numbers(self.labels)

    @cached_property
    def predicted_numbers(self) -> np.ndarray:
        return self._numbers(self.predicted)

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.label_numbers >= 0

    @cached_property
    def correct(self) -> np.ndarray:
        return self.label_numbers == self.predicted_numbers

    @cached_property
    def confidence(self) -> np.ndarray:
        """(clips,) the probability of the predicted class."""
        return np.exp(self.log_probabilities[np.arange(len(self.ids)), self.predicted_numbers])

    @property
    def log_loss(self) -> float:
        return -float(self.log_probabilities[self.labelled, self.label_numbers[self.labelled]].mean())

    def _numbers(self, names: list[str] | list[str | None]) -> np.ndarray:
        number: dict[str | None, int] = {None: -1, **{name: index for index, name in enumerate(self.classes)}}
        return np.array([number[name] for name in names])

    def by_name(self) -> "Predictions":
        """With clips and classes sorted, so that predictions on the same ones line up."""
        rows = sorted(range(len(self.ids)), key=self.ids.__getitem__)
        columns = sorted(range(len(self.classes)), key=self.classes.__getitem__)
        return Predictions(
            sorted(self.classes),
            sorted(self.ids),
            [self.labels[row] for row in rows],
            [self.predicted[row] for row in rows],
            self.log_probabilities[np.ix_(rows, columns)],
        )

    def save(self, path: Path) -> None:
        scores = self.log_probabilities.astype(np.float64).round(DECIMALS).tolist()
        rows = zip(self.ids, self.labels, self.predicted, scores, strict=True)
        write_csv(path, [COLUMNS + self.classes, *([*text, *numbers] for *text, numbers in rows)])

    @classmethod
    def load(cls, path: Path) -> "Predictions":
        try:
            header, *rows = filter(None, read_csv(path))
            if header[:3] != COLUMNS:
                raise ValueError(f"its header does not start with {','.join(COLUMNS)}")
            if {len(row) for row in rows} != {len(header)}:
                raise ValueError("rows or cells are missing")
            scores = np.array([row[3:] for row in rows], dtype=np.float64)
            ids, labels, predicted = ([row[column] for row in rows] for column in range(3))
            if unknown := {*filter(None, labels), *predicted} - {*header[3:]}:
                raise ValueError(f"it has no column for {min(unknown)!r}")
            if len(set(ids)) < len(ids) or not (scores < np.inf).all():
                raise ValueError("it repeats a clip, or holds NaN")
        except (ValueError, csv.Error) as error:
            raise UserError(
                f"{path} is not a predictions file as asc writes it ({error}). Repeat its run with force=true."
            ) from error
        return cls(header[3:], ids, [label or None for label in labels], predicted, scores.clip(min=FLOOR))


def fuse(members: Sequence[Predictions], weights: Sequence[float] | None = None) -> Predictions:
    """The fusion of predictions that line up, as its file will hold it."""
    mean = fuse_scores([member.log_probabilities for member in members], weights or [1] * len(members))
    scores = log_softmax(mean).round(DECIMALS)
    predicted = [members[0].classes[index] for index in scores.argmax(1)]
    return replace(members[0], predicted=predicted, log_probabilities=scores)

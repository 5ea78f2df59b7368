"""A system's decisions on a set of clips: the source of every reported number."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc.errors import UserError
from asc.files import read_csv, write_csv

COLUMNS = ["id", "label", "predicted"]


@dataclass(frozen=True)
class Predictions:
    classes: list[str]
    ids: list[str]
    labels: list[str | None]
    predicted: list[str]  # the likeliest class, unless a vote decided
    log_probabilities: np.ndarray  # (clips, classes); each row's exponentials add up to 1

    def save(self, path: Path) -> None:
        scores = self.log_probabilities.astype(np.float64).round(6).tolist()
        rows = zip(self.ids, self.labels, self.predicted, scores, strict=True)
        write_csv(path, [COLUMNS + self.classes, *([*text, *numbers] for *text, numbers in rows)])

    @classmethod
    def load(cls, path: Path) -> "Predictions":
        try:
            header, *rows = read_csv(path)
            if header[:3] != COLUMNS:
                raise ValueError(f"its header does not start with {','.join(COLUMNS)}")
            scores = np.array([row[3:] for row in rows], dtype=np.float64).reshape(len(rows), len(header) - 3)
        except ValueError as error:
            raise UserError(f"{path} is not a predictions file as asc writes it ({error}). Repeat its run.") from error
        ids, labels, predicted = ([row[column] for row in rows] for column in range(3))
        return cls(header[3:], ids, [label or None for label in labels], predicted, scores)

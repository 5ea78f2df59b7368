"""What each atom of a dictionary adds to a class's score.

The score is the class's log-probability less the mean over all classes, which removes the softmax's normaliser.
For NMF, TNMF and TNMF-AS it is then linear in the activations: a constant, plus a weight times each atom's mean
activation. For DNN-NMF and DNN-M the shares are integrated gradients, along the line from no activation to the clip's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np
from torch import Tensor

from asc.errors import UserError, check_choice
from asc.features.spectral import count_slices
from asc.inference.predict import Prediction, predict_each
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.models.member import Member, lead_of, map_members
from asc.models.model import Model
from asc.windows import AudioBatch, Sound, Window, audible

MOST_COLUMNS = 480


@dataclass(frozen=True)
class Part:
    """One member's share. Time is in columns: a slice each, or more in a long recording."""

    member: Member
    constant: float  # its share of the score with every atom off
    edges: np.ndarray  # (columns + 1,) seconds
    activations: np.ndarray  # (columns, atoms) their means
    evidence: np.ndarray  # (columns, atoms) what each adds to the score

    @property
    def contributions(self) -> np.ndarray:
        return self.evidence.sum(0)


@dataclass(frozen=True)
class Explanation:
    """Why a recording has its `score` for `label`."""

    source: Source
    prediction: Prediction
    label: str
    score: float  # from the prediction; where `exact`, the sum of the constants and the contributions
    parts: list[Part]  # of the members that have atoms
    exact: bool
    models: list[str]  # the names of all the members, with atoms or without

    @property
    def constant(self) -> float:
        return sum(part.constant for part in self.parts)

    @property
    def contributions(self) -> np.ndarray:
        """(atoms,) of all the parts in turn."""
        return np.concatenate([part.contributions for part in self.parts])


def explain(model: Model, source: Source, label: str | None) -> Explanation:
    if not (members := [each for each in model.members if each.classifier.dictionary_atoms() is not None]):
        raise UserError(
            f"{model.members[0].name} has no dictionary of atoms to explain a decision by. "
            "Use nmf, tnmf or tnmf_as, whose explanations are exact, or dnn_nmf or dnn_m."
        )
    if label is not None:
        check_choice("label", label, model.classes)
    (prediction,) = predict_each(model, [source], closed=True)
    if isinstance(prediction, UserError):
        raise prediction
    label = prediction.label if label is None else label

    def of_rows(member: Member, rows: Tensor) -> Tensor:
        return member.classifier.explain(rows, member.classes.index(label))

    def of_batches(batches: Sequence[AudioBatch]) -> Iterator[list[tuple[Any, Sound]]]:
        for batch, outputs in zip(batches, map_members(of_rows, members, batches), strict=True):
            lead = outputs[lead_of(members)]
            yield [
                ([(each.sums[n], each.amounts[n]) for each in outputs], lead.sounds[n]) for n in range(len(batch[0]))
            ]

    pools = [_Pool(member, prediction.offset) for member in members]
    for window in chain.from_iterable(stream_windows(model, of_batches, [source])):
        for pool, (sums, amounts) in zip(pools, window.values, strict=True):
            pool.add(window._replace(values=sums.numpy()), amounts.numpy())
    scores = prediction.log_probabilities
    score = float(scores[model.classes.index(label)] - scores.mean())
    exact = all(member.classifier.explains_exactly for member in model.members)
    parts = [pool.part(len(model.members)) for pool in pools]
    return Explanation(source, prediction, label, score, parts, exact, [member.name for member in model.members])


class _Pool:
    """Sums what a member's `explain` gives over each column of time."""

    def __init__(self, member: Member, seconds: float) -> None:
        n_slices = count_slices(seconds, member.slice_seconds)
        self.member = member
        self.edges = np.append(np.arange(0, n_slices, -(-n_slices // MOST_COLUMNS)) * member.slice_seconds, seconds)
        self.windows: list[tuple[Sound, np.ndarray, np.ndarray]] = []  # each one's sound, columns and their sums

    def add(self, window: Window, amounts: np.ndarray) -> None:
        """`amounts` are how much sound each slice holds. The last of a column's sums is its count of slices."""
        seconds = self.member.slice_seconds
        columns, starts = np.unique(self.edges[1:-1].searchsorted(window.slice_onsets(seconds) + seconds / 2), True)
        scale = window.count_sounding(seconds) / amounts.sum()  # as the window weighs in the prediction
        values = np.column_stack([window.values.mean(0, dtype=np.float64), amounts]) * scale
        self.windows.append((window.sound, columns, np.add.reduceat(values, starts)))

    def part(self, n_members: int) -> Part:
        totals = np.zeros((len(self.edges) - 1, self.windows[0][2].shape[1]))
        for _, columns, sums in compress(self.windows, audible([sound for sound, _, _ in self.windows])):
            totals[columns] += sums
        (activations, shares), counts = np.split(totals[:, :-1], [totals.shape[1] // 2 - 1], axis=1), totals[:, -1]
        shares = shares * (self.member.weight / self.member.temperature / counts.sum() / n_members)
        means = activations / counts.clip(min=1)[:, None]
        return Part(self.member, float(shares[:, -1].sum()), self.edges, means, shares[:, :-1])

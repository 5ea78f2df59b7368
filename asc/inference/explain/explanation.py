"""What each atom of a dictionary adds to a class's score.

The score is the class's log-probability less the mean over all classes, which removes the softmax's normaliser.
For NMF, TNMF and TNMF-AS it is then linear in the activations: a constant, plus a weight times each atom's mean
activation. For DNN-NMF and DNN-M the shares are integrated gradients, along the line from no activation to the clip's.
A tagger's score is the class's log-odds, and a detector's is their mean over one event.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, tee
from typing import Any

import numpy as np
from torch import Tensor

from asc.errors import UserError
from asc.features.spectral import count_slices
from asc.inference.explain.subject import subject_of, within
from asc.inference.predict import Prediction
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.inference.tag import Tags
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
    prediction: Prediction | Tags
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


def explain(model: Model, source: Source, label: str | None, at: float | None = None) -> Explanation:
    if not (members := [each for each in model.members if each.classifier.dictionary_atoms() is not None]):
        raise UserError(
            f"{model.members[0].name} has no dictionary of atoms to explain a decision by. "
            "Use nmf, tnmf or tnmf_as, whose explanations are exact, or dnn_nmf or dnn_m."
        )
    prediction, name, score = subject_of(model, source, label, at)
    options = {} if model.task.is_exclusive else {"centred": False}

    def of_rows(member: Member, rows: Tensor) -> Tensor:
        return member.classifier.explain(rows, member.classes.index(name), **options)

    def of_batches(batches: Sequence[AudioBatch]) -> Iterator[list[tuple[Any, Sound]]]:
        for batch, outputs in zip(batches, map_members(of_rows, members, batches), strict=True):
            lead = outputs[lead_of(members)]
            yield [
                ([(each.sums[n], each.amounts[n]) for each in outputs], lead.sounds[n]) for n in range(len(batch[0]))
            ]

    pools = [_Pool(member, prediction.onset, prediction.offset) for member in members]
    windows = tee(chain.from_iterable(stream_windows(model, of_batches, [source])), len(members))
    for own in zip(*map(_windows_of, count(), members, windows), strict=True):
        if own[0].onset >= prediction.offset:
            break
        for pool, window in zip(pools, own, strict=True):
            pool.add(window)
    exact = all(member.classifier.explains_exactly for member in model.members)
    parts = [pool.part(len(model.members)) for pool in pools]
    return Explanation(source, prediction, name, score, parts, exact, [member.name for member in model.members])


def _windows_of(number: int, member: Member, windows: Iterator[Window]) -> Iterator[Window]:
    """One member's: the sums of each slice, and last how much sound it holds."""

    def joined(window: Window) -> Window:
        sums, amounts = window.values[number]
        return window._replace(values=np.column_stack([sums.numpy().mean(0, dtype=np.float64), amounts])[None])

    return member.extractor.trimmed(map(joined, windows), member.slice_seconds)


class _Pool:
    """Sums what a member's `explain` gives over each column of time."""

    def __init__(self, member: Member, onset: float, offset: float) -> None:
        n_slices = count_slices(offset - onset, member.slice_seconds)
        self.member = member
        self.edges = np.append(
            onset + np.arange(0, n_slices, -(-n_slices // MOST_COLUMNS)) * member.slice_seconds, offset
        )
        self.windows: list[tuple[Sound, np.ndarray, np.ndarray]] = []  # each one's sound, columns and their sums

    def add(self, window: Window) -> None:
        """The last of a column's sums is its count of slices."""
        seconds = self.member.slice_seconds
        if not (kept := within(window, seconds, self.edges[0], self.edges[-1])).any():
            return
        centres = window.slice_onsets(seconds)[kept] + seconds / 2
        columns, starts = np.unique(self.edges[1:-1].searchsorted(centres), True)
        scale = window.count_sounding(seconds) / window.values[0, :, -1].sum()  # as the window weighs in the prediction
        values = window.values[0, kept] * scale
        self.windows.append((window.sound, columns, np.add.reduceat(values, starts)))

    def part(self, n_members: int) -> Part:
        totals = np.zeros((len(self.edges) - 1, self.windows[0][2].shape[1]))
        for _, columns, sums in compress(self.windows, audible([sound for sound, _, _ in self.windows])):
            totals[columns] += sums
        (activations, shares), counts = np.split(totals[:, :-1], [totals.shape[1] // 2 - 1], axis=1), totals[:, -1]
        shares = shares * (self.member.weight / self.member.temperature / counts.sum() / n_members)
        means = activations / counts.clip(min=1)[:, None]
        constant = shares[:, -1].sum() + self.member.shift * self.member.weight / n_members
        return Part(self.member, float(constant), self.edges, means, shares[:, :-1])

"""What each atom of a dictionary adds to a class's score.

The score is the class's log-probability less the mean over all classes, which removes the softmax's normaliser.
For NMF, TNMF and TNMF-AS it is then linear in the activations: a constant, plus a weight times each atom's mean
activation. For DNN-NMF and DNN-M the shares are integrated gradients, along the line from no activation to the clip's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from asc.errors import UserError, check_choice
from asc.features.slices import Slices
from asc.features.spectral import count_slices
from asc.inference.fusion import Fusion
from asc.inference.labelling import Prediction, label_each
from asc.inference.pipeline import Piece, Pipeline, side_by_side, slice_onsets
from asc.inference.sources import Source
from asc.models.classifier import map_slices
from asc.models.networks import MergedNetwork
from asc.models.nmf import NMFClassifier
from asc.models.saved import TrainedModel

MOST_COLUMNS = 480
PATH_STEPS = 32


@dataclass(frozen=True)
class Part:
    """One member's share. Time is in columns: a slice each, or more in a long recording."""

    model: TrainedModel
    constant: float  # its share of the score with every atom off
    edges: np.ndarray  # (columns + 1,) seconds
    activations: np.ndarray  # (columns, atoms) their means
    evidence: np.ndarray  # (columns, atoms) what each adds to the score

    @property
    def contributions(self) -> np.ndarray:
        return self.evidence.sum(0)


@dataclass(frozen=True)
class Explanation:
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


def explain(fusion: Fusion, source: Source, label: str | None) -> Explanation:
    coders = [member for member in fusion.members if isinstance(member.classifier, NMFClassifier | MergedNetwork)]
    if not coders:
        raise UserError(
            f"{fusion.members[0].name} has no dictionary of atoms to explain a decision by. "
            "Use nmf, tnmf or tnmf_as, whose explanations are exact, or dnn_nmf or dnn_m."
        )
    if label is not None:
        check_choice("label", label, fusion.classes)
    (result,) = label_each(fusion, [source])
    if isinstance(result, UserError):
        raise result
    (prediction,) = result
    label = prediction.label if label is None else label
    parts = {}
    for group in Fusion(coders).groups:
        for (pieces,) in side_by_side([Pipeline(group, partial(_shares, label=label))], [source]):
            pooled = _pooled(group, pieces, prediction.offset, len(fusion.members))
            parts.update({id(part.model): part for part in pooled})
    scores = prediction.log_probabilities
    score = float(scores[fusion.classes.index(label)] - scores.mean())
    exact = all(isinstance(member.classifier, NMFClassifier) for member in fusion.members)
    names = [member.name for member in fusion.members]
    return Explanation(source, prediction, label, score, [parts[id(member)] for member in coders], exact, names)


def _shares(model: TrainedModel, slices: Slices, label: str) -> Tensor:
    """(slices, 2 * atoms + 1): the activations, each atom's share of the slice's score, and the constant."""
    classifier: Any = model.classifier
    index = model.classes.index(label)
    linear = isinstance(classifier, NMFClassifier)

    def of_rows(rows: Tensor) -> Tensor:
        def score(activations: Tensor) -> Tensor:
            scores = classifier.classify(activations) if linear else classifier.classify(rows, activations)
            return (scores[:, index] - scores.mean(1)) / model.temperature

        activations = classifier.embed(rows)
        slopes = _mean_slopes(score, activations, 1 if linear else PATH_STEPS)
        return torch.column_stack([activations, slopes * activations, score(torch.zeros_like(activations))])

    return map_slices(of_rows, slices)


@torch.enable_grad()
def _mean_slopes(score: Callable[[Tensor], Tensor], activations: Tensor, steps: int) -> Tensor:
    slopes = torch.zeros_like(activations)
    for step in range(steps):
        point = (activations * ((step + 0.5) / steps)).requires_grad_()
        slopes += torch.autograd.grad(score(point).sum(), point)[0]
    return slopes / steps


def _pooled(group: list[TrainedModel], pieces: Iterator[Piece], seconds: float, n_members: int) -> list[Part]:
    slice_seconds = group[0].extractor.front_end.slice_seconds
    n_slices = count_slices(seconds, slice_seconds)
    width = -(-n_slices // MOST_COLUMNS)
    edges = np.append(np.arange(0, n_slices, width) * slice_seconds, seconds)
    counts = torch.zeros(len(edges) - 1, dtype=torch.float64)
    sums: list[Tensor] = []
    for piece in pieces:
        centres = slice_onsets(piece.window, slice_seconds) + slice_seconds / 2
        column = (centres / (width * slice_seconds)).long().clamp(max=len(counts) - 1)
        counts += column.bincount(minlength=len(counts))
        sums = sums or [counts.new_zeros(len(counts), output.shape[2]) for output in piece.outputs]
        for total, output in zip(sums, piece.outputs, strict=True):
            total.index_add_(0, column, output.double().mean(0))
    parts = []
    for member, total in zip(group, sums, strict=True):
        atoms = total.shape[1] // 2
        shares = (total[:, atoms:] / counts.sum() / n_members).numpy()
        activations = (total[:, :atoms] / counts.clamp(min=1)[:, None]).numpy()
        parts.append(Part(member, float(shares[:, -1].sum()), edges, activations, shares[:, :-1]))
    return parts

"""The features that models have learned, slice by slice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc.errors import UserError
from asc.features.slices import Slices
from asc.inference.fusion import Fusion
from asc.inference.pipeline import Piece, Pipeline, side_by_side, slice_onsets
from asc.inference.sources import Source
from asc.models.classifier import map_slices
from asc.models.saved import TrainedModel


class Embedding(NamedTuple):
    onsets: np.ndarray  # (slices,) seconds
    offsets: np.ndarray  # (slices,)
    values: np.ndarray  # (slices, size) float32


def embeddings(model: TrainedModel, slices: Slices) -> Tensor:
    return map_slices(model.classifier.embed, slices, model.classifier.context)


def embed_each(fusion: Fusion, sources: Sequence[Source]) -> Iterator[Iterator[Embedding]]:
    """Each recording's embeddings, a window at a time. Those of a bad one raise its UserError."""
    lengths = {member.extractor.front_end.slice_seconds for member in fusion.members}
    if len(lengths) > 1:
        raise UserError("The models' slices differ in length, so their features cannot share rows. Embed with each.")
    for member in fusion.members:  # a model that learns no features says so now, and not as a fault of each file
        with torch.no_grad():
            member.classifier.embed(torch.zeros(1, (2 * member.classifier.context + 1) * member.n_features))
    for streams in side_by_side([Pipeline(group, embeddings) for group in fusion.groups], sources):
        yield (_joined(fusion, pieces) for pieces in zip(*streams, strict=True))


def _joined(fusion: Fusion, pieces: Sequence[Piece]) -> Embedding:
    """The members' features side by side, each the mean over a stereo model's two channels."""
    features = {
        id(member): output.mean(0)
        for group, piece in zip(fusion.groups, pieces, strict=True)
        for member, output in zip(group, piece.outputs, strict=True)
    }
    rows = min(map(len, features.values()))  # resampling may tip half a slice either way
    window = pieces[0].window
    onsets = slice_onsets(window, fusion.extractor.front_end.slice_seconds)[:rows].numpy()
    values = torch.cat([features[id(member)][:rows] for member in fusion.members], dim=1)
    return Embedding(onsets, np.append(onsets[1:], window.onset + window.seconds), values.numpy())

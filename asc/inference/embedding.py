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


def column_names(fusion: Fusion) -> list[str]:
    """Of the members' features, side by side. Models that give none together are refused here, and not by file."""
    if len({member.extractor.front_end.slice_seconds for member in fusion.members}) > 1:
        raise UserError("The models' slices differ in length, so their features cannot share rows. Embed with each.")
    names: list[str] = []
    for place, member in enumerate(fusion.members, 1):
        with torch.no_grad():
            size = member.classifier.embed(torch.zeros(1, member.row_width)).shape[1]
        owner = f"model{place}_{member.name}_" * (len(fusion.members) > 1)
        names += (f"{owner}feature_{number}" for number in range(size))
    return names


def embed_each(fusion: Fusion, sources: Sequence[Source]) -> Iterator[Iterator[Embedding]]:
    """For a fusion that has `column_names`: each recording's embeddings, a window at a time, or its UserError."""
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

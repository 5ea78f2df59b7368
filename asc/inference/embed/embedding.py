"""The features that models have learned, slice by slice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from asc.errors import UserError
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.models.member import map_members
from asc.models.model import Model
from asc.windows import AudioBatch, Sound, Window


class Embedding(NamedTuple):
    """What `embed` returns: `onsets, offsets, values = model.embed("clip.wav")`."""

    onsets: np.ndarray  # (slices,) seconds
    offsets: np.ndarray  # (slices,)
    values: np.ndarray  # (slices, size) float32


def column_names(model: Model) -> list[str]:
    """Of the members' features, side by side. Models that give none together are refused here, and not by file."""
    if any(member.slice_seconds != model.slice_seconds for member in model.members):
        raise UserError("The models' slices differ in length, so their features cannot share rows. Embed with each.")
    names: list[str] = []
    for place, member in enumerate(model.members, 1):
        size = member.classifier.embed(torch.zeros(1, member.row_width)).shape[1]
        owner = f"model{place}_{member.name}_" * (len(model.members) > 1)
        names += (f"{owner}feature_{number}" for number in range(size))
    return names


def embed_each(model: Model, sources: Sequence[Source]) -> Iterator[Iterator[Embedding]]:
    """For a model that has `column_names`: each recording's embeddings, a window at a time, or its UserError."""

    def side_by_side(batches: Sequence[AudioBatch]) -> Iterator[Iterator[tuple[np.ndarray, Sound]]]:
        for outputs in map_members(lambda member, rows: member.classifier.embed(rows), model.members, batches):
            count = min(each.sums.shape[2] for each in outputs)  # resampling may tip half a slice either way
            features = torch.cat([each.means[:, :, :count].mean(1, keepdim=True) for each in outputs], dim=3)
            yield zip(features.numpy(), outputs[0].sounds, strict=True)

    def embedding(window: Window) -> Embedding:
        onsets = window.slice_onsets(model.slice_seconds)
        return Embedding(onsets, np.append(onsets[1:], window.onset + window.seconds), window.values[0])

    trimmed = model.members[0].extractor.trimmed
    return (map(embedding, trimmed(own, model.slice_seconds)) for own in stream_windows(model, side_by_side, sources))

"""A member of a model, and how windows of audio go through it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import torch
from torch import Tensor

from asc.features.extractor import Extractor
from asc.features.pauses import spread
from asc.features.slices import Extent, Slices
from asc.features.spectral import count_slices
from asc.models.classifier import Classifier
from asc.nn.centroids import ClassDistances
from asc.tasks.events import Rule
from asc.windows import SILENCE_DB, AudioBatch, Sound


@dataclass(frozen=True)
class Member:
    """A front end with the classifier that was trained on it."""

    name: str  # as in `model=...`
    classifier: Classifier
    extractor: Extractor
    classes: list[str]
    n_features: int
    clip_seconds: float  # the median length of the training recordings
    decision_seconds: float | None  # set where it was scored by a vote in blocks of this length
    trained_on: frozenset[str]  # the digests of the training files' bytes and of their samples
    temperature: float = 1.0  # divides its log-probabilities, to calibrate them
    weight: float = 1.0  # multiplies them in a fusion
    floor: float = 0.0  # is added to each slice's probabilities, so that in a fusion it cannot veto a class
    silence_db: float = SILENCE_DB  # a recording that stays below this level, relative to full scale, is silence
    distances: ClassDistances | None = None  # if it answers `unknown`
    farthest: float = 1.0  # the distance beyond which it does
    shift: float = 0.0  # is added to a tagger's or a detector's log-odds, after the temperature
    rules: Sequence[Rule] = ()  # by which those say that each class is present

    @property
    def slice_seconds(self) -> float:
        return self.extractor.slice_seconds

    @property
    def row_width(self) -> int:
        """The values in a row that the classifier takes: a slice among its neighbours."""
        return (2 * self.classifier.context + 1) * self.n_features


class Outputs(NamedTuple):
    """What a function of a member's rows gave for a batch, laid on the windows' own time."""

    sums: Tensor  # (windows, channels, slices, size)
    amounts: Tensor  # (windows, slices) how many rows each sum holds: 1 where nothing was cut, and 0 in silence
    sounds: list[Sound]

    @property
    def means(self) -> Tensor:
        """Zeros in silence."""
        amounts = self.amounts[:, None, :, None]
        return torch.where(amounts > 1e-6, self.sums / amounts, 0)


def lead_of(members: Sequence[Member]) -> int:
    """The number of the member that says where the sound lies: one that cleans it, if any does."""
    return next((number for number, member in enumerate(members) if member.extractor.cleaning), 0)


def map_members(
    function: Callable[[Member, Tensor], Tensor], members: Sequence[Member], batches: Sequence[AudioBatch]
) -> list[tuple[Outputs, ...]]:
    """For each batch, each member's `function(member, rows)`. Members share the work that they have in common."""
    outputs, prepared, extracted = [], {}, {}
    weights = chain(members[0].classifier.parameters(), members[0].classifier.buffers())
    device = next(weights, torch.as_tensor(batches[0].samples)).device
    for member in members:
        if (extractor := member.extractor) not in extracted:
            if extractor.preparation not in prepared:
                prepared[extractor.preparation] = list(map(extractor.prepare, batches))
            windows = [own for each in prepared[extractor.preparation] for own in extractor.extract(each, device)]
            layout = [Extent(0.0, 0.0, len(values), values.shape[1], sound) for values, sound in windows]
            extracted[extractor] = Slices(torch.cat([values.flatten(0, 1) for values, _ in windows]), [layout])
        (extents,) = (slices := extracted[extractor]).layouts
        rows = member.classifier.over(slices, partial(function, member))
        parts = zip(rows.split([each.channels * each.slices for each in extents]), extents, strict=True)
        outputs.append([_outputs(list(islice(parts, len(batch.samples))), batch, member) for batch in batches])
    return list(zip(*outputs, strict=True))


def _outputs(parts: list[tuple[Tensor, Extent]], batch: AudioBatch, member: Member) -> Outputs:
    uncut = (extent.slices for _, extent in parts if not extent.sound.spans)
    count = next(uncut, count_slices(batch.samples.shape[2] / batch.rate, member.slice_seconds))
    spreads = (
        spread(rows.unflatten(0, (extent.channels, -1)), extent.sound, member.slice_seconds, count)
        for rows, extent in parts
    )
    sums, amounts = map(torch.stack, zip(*spreads, strict=True))
    return Outputs(sums, amounts, [extent.sound for _, extent in parts])

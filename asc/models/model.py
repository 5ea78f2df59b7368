"""The model: one torch module from waveforms to the scores of their slices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor, nn

from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.features.slices import Slices
from asc.models.classifier import Classifier
from asc.scores import fuse_scores
from asc.tasks import CLASSIFY, Task
from asc.windows import AudioBatch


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

    @property
    def slice_seconds(self) -> float:
        return self.extractor.front_end.slice_seconds

    @property
    def row_width(self) -> int:
        """The values in a row that the classifier takes: a slice among its neighbours."""
        return (2 * self.classifier.context + 1) * self.n_features


class Model(nn.Module):
    """Waveforms -> the scores of their slices. With several members it is their fusion.

    Args:
        members: They must know the same classes, in any order. Those with equal front ends share the slices.
        task: Gives the scores their meaning.

    Example:
        model = asc.load("outputs/my-run").module
        waveforms = torch.randn(8, 2 * model.sample_rate)
        model(waveforms)  # (8, slices, classes)
        model.probabilities(waveforms)  # (8, classes)
    """

    def __init__(self, members: Sequence[Member], task: Task = CLASSIFY) -> None:
        super().__init__()
        for member in members:
            _check_alike(members[0], member)
        self.members, self.task, self.classes = list(members), task, list(members[0].classes)
        self.weights = [member.weight for member in members]
        self.classifiers = nn.ModuleList(member.classifier for member in members)
        self.sample_rate = max(member.extractor.front_end.sample_rate for member in members)
        self.slice_seconds = min(member.slice_seconds for member in members)
        self.eval()

    def forward(self, waveforms: Tensor, sample_rate: float | None = None) -> Tensor:
        """(batch, samples) or (batch, channels, samples) -> (batch, slices, classes). Each waveform is one window."""
        batch = AudioBatch(waveforms[:, None] if waveforms.ndim == 2 else waveforms, sample_rate or self.sample_rate)
        return self.score_batches([batch])[0].mean(1)

    def probabilities(self, waveforms: Tensor, sample_rate: float | None = None) -> Tensor:
        """(batch, classes)."""
        return self.task.activation(self(waveforms, sample_rate).mean(1)).exp()

    def score_batches(self, batches: Sequence[AudioBatch]) -> list[Tensor]:
        """`forward` for batches of any lengths and rates, as the window loop gives them. Channels stay apart."""
        return [self._fuse(scores) for scores in map_members(self.score_rows, self.members, batches)]

    def score_rows(self, member: Member, rows: Tensor) -> Tensor:
        """(rows, classes) of one member: its log-probabilities over its temperature."""
        scores = self.task.activation(member.classifier(rows)) / member.temperature
        return scores if member.classes == self.classes else scores[:, list(map(member.classes.index, self.classes))]

    def _fuse(self, scores: Sequence[Tensor]) -> Tensor:
        if len(scores) == 1:
            return scores[0] * self.weights[0]
        count = max(each.shape[2] for each in scores)
        aligned = [self._aligned(member, each, count) for member, each in zip(self.members, scores, strict=True)]
        return fuse_scores(aligned, self.weights)

    def _aligned(self, member: Member, scores: Tensor, count: int) -> Tensor:
        """A member's scores on the model's `count` slices, with their mean over the window unchanged."""
        scores = scores.mean(1, keepdim=True)
        if scores.shape[2] == count:
            return scores
        centres = (torch.arange(count, device=scores.device) + 0.5) * self.slice_seconds
        repeated = scores[:, :, (centres / member.slice_seconds).long().clamp(max=scores.shape[2] - 1)]
        return repeated + (scores.mean(2, keepdim=True) - repeated.mean(2, keepdim=True))


def fuse_models(models: Sequence[Model]) -> Model:
    """Each weighs the same, as in a report's fusion, however many members it has."""
    if not models:
        raise UserError("No model was given. Name a run's folder or its model.pt.")
    mean_size = sum(len(model.members) for model in models) / len(models)
    members = [
        replace(member, weight=member.weight * mean_size / len(model.members))
        for model in models
        for member in model.members
    ]
    return Model(members, models[0].task)


def map_members(
    function: Callable[[Member, Tensor], Tensor], members: Sequence[Member], batches: Sequence[AudioBatch]
) -> list[tuple[Tensor, ...]]:
    """For each batch, each member's `function(member, rows)` as (windows, channels, slices, size)."""
    outputs, extracted = [], {}
    for member in members:
        if member.extractor not in extracted:
            features = [member.extractor(batch) for batch in batches]
            layout = [(0.0, 0.0, each.shape[:2].numel(), each.shape[2]) for each in features]
            slices = Slices(torch.cat([each.flatten(0, 2) for each in features]), [layout])
            extracted[member.extractor] = slices, [each.shape[:3] for each in features]
        slices, shapes = extracted[member.extractor]
        rows = slices.map(partial(function, member), member.classifier.context)
        parts = rows.split([shape.numel() for shape in shapes])
        outputs.append([part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)])
    return list(zip(*outputs, strict=True))


def _check_alike(first: Member, other: Member) -> None:
    pair = f"The models {first.name} and {other.name} cannot be fused"
    if odd := sorted(set(first.classes) ^ set(other.classes)):
        raise UserError(f"{pair}: only one of them knows {', '.join(odd)}. Name runs that have the same classes.")
    if first.extractor.frame_seconds != other.extractor.frame_seconds:
        raise UserError(f"{pair}: they differ in data.frame_seconds. Name runs that take the same input.")

"""The model: one torch module from waveforms to the scores of their slices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from asc.errors import UserError
from asc.features.pauses import filled
from asc.models.member import Member, lead_of, map_members
from asc.scores import fuse_scores
from asc.tasks import CLASSIFY, Task
from asc.tasks.events import Rule
from asc.windows import AudioBatch, Sound


class Scored(NamedTuple):
    """What a model says of a batch's windows."""

    scores: Tensor  # (windows, channels, slices, classes)
    sounds: list[Sound]
    remoteness: Tensor  # (windows,) over 1 where the sound is of no class. Zeros if that was not asked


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
        self.sample_rate = max(member.extractor.sample_rate for member in members)
        self.slice_seconds = min(member.slice_seconds for member in members)
        self.silence_db = min(member.silence_db for member in members)
        self.answers_unknown = any(member.distances for member in members)
        self.lead = lead_of(members)
        self.rules = self._mean_rules()
        self.eval()

    def forward(self, waveforms: Tensor, sample_rate: float | None = None) -> Tensor:
        """(batch, samples) or (batch, channels, samples) -> (batch, slices, classes). Each waveform is one window."""
        batch = AudioBatch(waveforms[:, None] if waveforms.ndim == 2 else waveforms, sample_rate or self.sample_rate)
        return self.score_batches([batch])[0].scores.mean(1)

    def probabilities(self, waveforms: Tensor, sample_rate: float | None = None) -> Tensor:
        """(batch, classes), or from a detector (batch, slices, classes)."""
        scores = self(waveforms, sample_rate)
        return self.task.probabilities(scores if self.task.is_timed else scores.mean(1))

    def score_batches(self, batches: Sequence[AudioBatch], closed: bool = True) -> list[Scored]:
        """`forward` for batches of any lengths and rates, as the window loop gives them."""
        asks, count, results = self.answers_unknown and not closed, len(self.classes), []
        for outputs in map_members(self._scores_and_features if asks else self.score_rows, self.members, batches):
            scores = self._fuse([filled(each.sums[..., :count], each.amounts) for each in outputs])
            remoteness = scores.new_zeros(len(scores))
            if asks:
                judges = (each for each, member in zip(outputs, self.members, strict=True) if member.distances)
                sums = ((each.sums[..., count:].sum(2).mean(1), each.amounts.sum(1, keepdim=True)) for each in judges)
                remoteness = self.remoteness([total / amount for total, amount in sums])
            results.append(Scored(scores, outputs[self.lead].sounds, remoteness))
        return results

    def score_windows(self, batches: Sequence[AudioBatch]) -> Iterator[Iterator[tuple[np.ndarray, Sound]]]:
        """A function for the window loop: each window's (channels, slices, classes) scores."""
        return (zip(each.scores.numpy(force=True), each.sounds, strict=True) for each in self.score_batches(batches))

    def score_rows(self, member: Member, rows: Tensor) -> Tensor:
        """(rows, classes) of one member: its log-probabilities over its temperature."""
        return self._calibrated(member, member.classifier(rows))

    def remoteness(self, features: Sequence[Tensor]) -> Tensor:
        """The (windows, size) mean features of each member with distances -> the nearest class's, over the limit."""
        judges = [(member, member.distances) for member in self.members if member.distances]
        distances = [
            self._in_order(member, measure(own.cpu())) * member.weight / member.farthest
            for (member, measure), own in zip(judges, features, strict=True)
        ]
        return torch.stack(distances).sum(0).amin(1) / sum(member.weight for member, _ in judges)

    def _scores_and_features(self, member: Member, rows: Tensor) -> Tensor:
        if not member.distances:
            return self.score_rows(member, rows)
        scores, features = member.classifier.scores_and_features(rows)
        return torch.cat([self._calibrated(member, scores), features], dim=1)

    def _calibrated(self, member: Member, scores: Tensor) -> Tensor:
        scores = self.task.activation(scores)
        if member.floor:
            scores = self.task.activation((scores.exp() + member.floor).log())
        return self._in_order(member, scores / member.temperature + member.shift)

    def _in_order(self, member: Member, values: Tensor) -> Tensor:
        return values if member.classes == self.classes else values[..., list(map(member.classes.index, self.classes))]

    def _mean_rules(self) -> list[Rule]:
        if not (own := [dict(zip(each.classes, each.rules, strict=True)) for each in self.members if each.rules]):
            return [] if self.task.is_exclusive else [Rule()] * len(self.classes)
        return [Rule(*map(fmean, zip(*(each[name] for each in own), strict=True))) for name in self.classes]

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
    if len(tasks := sorted({model.task.name for model in models})) > 1:
        raise UserError(f"Models for different tasks cannot be fused: {' and '.join(tasks)}. Name the runs of one.")
    mean_size = sum(len(model.members) for model in models) / len(models)
    members = [
        replace(member, weight=member.weight * mean_size / len(model.members))
        for model in models
        for member in model.members
    ]
    return Model(members, models[0].task)


def _check_alike(first: Member, other: Member) -> None:
    pair = f"The models {first.name} and {other.name} cannot be fused"
    if odd := sorted(set(first.classes) ^ set(other.classes)):
        raise UserError(f"{pair}: only one of them knows {', '.join(odd)}. Name runs that have the same classes.")
    if first.extractor.frame_seconds != other.extractor.frame_seconds:
        raise UserError(f"{pair}: they differ in data.frame_seconds. Name runs that take the same input.")
    if first.extractor.overlap != other.extractor.overlap:
        raise UserError(f"{pair}: they differ in their resolution in time. Train them with the same resolution=.")

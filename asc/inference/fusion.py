"""Models that decide together. One model is a fusion of one."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from asc.errors import UserError
from asc.files import digest
from asc.models.saved import TrainedModel


class Fusion:
    def __init__(self, members: Sequence[TrainedModel]) -> None:
        if not members:
            raise UserError("No model was given. Name a run's folder or its model.pt.")
        self.members = list(members)
        self.classes = list(members[0].classes)
        self.extractor = members[0].extractor  # any member's will tell audio from spectrograms
        alike = defaultdict(list)
        for member in members:
            _check_alike(members[0], member)
            alike[digest(member.extractor.describe(), member.n_features)].append(member)
        self.groups = list(alike.values())  # the members of a group share their slices

    def aligned(self, member: TrainedModel, scores: Tensor) -> Tensor:
        """A member's (..., classes) scores, in the order of `classes`."""
        if member.classes == self.classes:
            return scores
        return scores[..., [member.classes.index(name) for name in self.classes]]


def fused(log_probabilities: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(log_probabilities)).mean(0).log_softmax(-1)


def _check_alike(first: TrainedModel, other: TrainedModel) -> None:
    pair = f"The models {first.name} and {other.name} cannot be fused"
    if odd := sorted(set(first.classes) ^ set(other.classes)):
        raise UserError(f"{pair}: only one of them knows {', '.join(odd)}. Name runs that have the same classes.")
    if first.extractor.frame_seconds != other.extractor.frame_seconds:
        raise UserError(f"{pair}: they differ in data.frame_seconds. Name runs that take the same input.")

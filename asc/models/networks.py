"""The fully connected classifiers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from asc.models.classifier import Classifier
from asc.models.nmf import NMFEncoder
from asc.nn.mlp import glorot_linear, hidden_layers
from asc.nn.normaliser import RunningNormaliser

VOTE_MARGIN = 8.0  # the log-odds of a class that has all the votes, against one that has none


def _head(n_inputs: int, hidden: Sequence[int], n_classes: int, dropout: float) -> nn.Sequential:
    return hidden_layers(n_inputs, hidden, dropout).append(glorot_linear([n_inputs, *hidden][-1], n_classes))


class Network(Classifier):
    """An MLP on standardised slices, each among `context` neighbours a side: DNN-CQT and the DCASE baseline."""

    kind = "network"

    def __init__(self, n_features: int, n_classes: int, hidden: list[int], dropout: float, context: int) -> None:
        super().__init__(n_features=n_features, n_classes=n_classes, hidden=hidden, dropout=dropout, context=context)
        self.context = context
        self.scaler = RunningNormaliser(n_features)
        self.head = _head((2 * context + 1) * n_features, hidden, n_classes, dropout)

    def forward(self, rows: Tensor) -> Tensor:
        scaled = self.scaler(rows.unflatten(1, (2 * self.context + 1, -1))).flatten(1)
        return self.head(scaled)


class VotingNetwork(Network):
    """Once trained, each slice gives one fixed score to its likeliest class. Their mean is then a majority vote."""

    kind = "voting_network"

    def forward(self, rows: Tensor) -> Tensor:
        scores = super().forward(rows)
        if self.training:
            return scores
        # 0 for the likeliest class and -1 for the others. Unlike argmax, this passes on the NaN of a diverged network.
        votes = (scores - scores.amax(1, keepdim=True)).floor().clamp(min=-1)
        return VOTE_MARGIN * votes


class MergedNetwork(NMFEncoder):
    """DNN-M: a branch on the activations and one on the slices, concatenated. Without the second it is DNN-NMF."""

    kind = "merged"

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        coding: dict[str, Any],
        activation_branch: list[int],
        slice_branch: list[int],
        hidden: list[int],
        dropout: float,
        shrinkage: float = 0.0,
    ) -> None:
        sizes = {"activation_branch": activation_branch, "slice_branch": slice_branch, "hidden": hidden}
        super().__init__(n_features, coding, shrinkage, n_classes=n_classes, dropout=dropout, **sizes)
        self.nmf.requires_grad_(False)
        self.slice_normaliser = RunningNormaliser(n_features)
        self.activation_branch = hidden_layers(coding["n_components"], activation_branch, dropout)
        self.slice_branch = hidden_layers(n_features, slice_branch, dropout)
        width = [coding["n_components"], *activation_branch][-1] + sum(slice_branch[-1:])
        self.head = _head(width, hidden, n_classes, dropout)

    def classify(self, rows: Tensor, activations: Tensor) -> Tensor:
        merged = self.activation_branch(self.normaliser(activations))
        if len(self.slice_branch):
            merged = torch.cat([merged, self.slice_branch(self.slice_normaliser(rows))], dim=1)
        return self.head(merged)

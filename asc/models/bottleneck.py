"""The classifiers of the bottleneck paper."""

from typing import Any

import torch
from torch import Tensor

from asc.models.classifier import Classifier
from asc.nn.bottleneck import FrameNetwork
from asc.nn.normaliser import RunningNormaliser
from asc.nn.svm import KernelSVM, PairwiseSVM

UNTRAINED_GAP = 20.0  # in log-probability, from the least likely trained class to one that training never saw


class FrameMLP(Classifier):
    """The paper's DNN as a classifier."""

    kind = "frame_mlp"

    def __init__(self, network: dict[str, Any]) -> None:
        super().__init__(network=network)
        self.network = FrameNetwork(**network)
        self.context = self.network.context

    def forward(self, rows: Tensor) -> Tensor:
        return self.network(rows)


class SVMClassifier(Classifier):
    """sharpness * SVM(standardised inputs).

    Without a `network` the inputs are the slices. With one they are its bottleneck features, followed by
    any columns of the middle frame that the network does not read.
    """

    kind = "svm"
    trained_classes: Tensor  # the class of each of the SVM's scores
    sharpness: Tensor

    def __init__(self, n_classes: int, svm: dict[str, Any], pairwise: bool, network: dict[str, Any] | None) -> None:
        super().__init__(n_classes=n_classes, svm=svm, pairwise=pairwise, network=network)
        self.n_classes = n_classes
        self.network = FrameNetwork(**network) if network else None
        self.context = self.network.context if self.network else 0
        self.normaliser = RunningNormaliser(svm["n_inputs"])
        self.svm = (PairwiseSVM if pairwise else KernelSVM)(**svm)
        self.register_buffer("trained_classes", torch.arange(svm["n_classes"]))
        self.register_buffer("sharpness", torch.ones(()))

    def embed(self, rows: Tensor) -> Tensor:
        return self.network.embed(rows) if self.network else super().embed(rows)

    def svm_inputs(self, rows: Tensor) -> Tensor:
        return self.normaliser(svm_features(self.network, rows))

    def scores_and_features(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.svm(features := self.svm_inputs(rows)) * self.sharpness
        floor = (scores.amin(1, keepdim=True) - UNTRAINED_GAP).expand(-1, self.n_classes)
        return floor.index_copy(1, self.trained_classes, scores), features

    def forward(self, rows: Tensor) -> Tensor:
        return self.scores_and_features(rows)[0]


def svm_features(network: FrameNetwork | None, rows: Tensor) -> Tensor:
    if network is None:
        return rows
    middle = rows.unflatten(1, (2 * network.context + 1, -1))[:, network.context]
    return torch.cat([network.embed(rows), middle[:, network.n_features :]], dim=1)

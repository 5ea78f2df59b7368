"""Activations of a dictionary, classified linearly: the form that NMF, TNMF and TNMF-AS share."""

from typing import Any

from torch import Tensor, nn

from asc.models.classifier import Classifier
from asc.nn.nmf_layer import NMFLayer
from asc.nn.normaliser import RunningNormaliser

ACTIVATION_EPSILON = 1e-5  # keeps an atom that is hardly ever active from being blown up


class Coder(Classifier):
    """A classifier that divides each band by its deviation, without centring, and codes it on a dictionary."""

    def __init__(self, n_features: int, coding: dict[str, Any], **arguments: Any) -> None:
        super().__init__(n_features=n_features, coding=coding, **arguments)
        self.scaler = RunningNormaliser(n_features, centre=False)
        self.nmf = NMFLayer(n_features, **coding)
        self.normaliser = RunningNormaliser(coding["n_components"], epsilon=ACTIVATION_EPSILON)

    def embed(self, rows: Tensor) -> Tensor:
        return self.nmf(self.scaler(rows))


class NMFClassifier(Coder):
    """log softmax(A (h - mean) / deviation + b). Without scaling the normaliser stays the identity."""

    kind = "nmf"

    def __init__(self, n_features: int, n_classes: int, coding: dict[str, Any]) -> None:
        super().__init__(n_features, coding, n_classes=n_classes)
        self.output = nn.Linear(coding["n_components"], n_classes)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def classify(self, activations: Tensor) -> Tensor:
        return self.output(self.normaliser(activations)).log_softmax(1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.classify(self.embed(rows))

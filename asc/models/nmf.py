"""Classifiers on the activations of a dictionary, and the linear one that NMF, TNMF and TNMF-AS share."""

from typing import Any

import torch
from torch import Tensor, nn

from asc.models.classifier import Classifier
from asc.nn.nmf_layer import NMFLayer
from asc.nn.normaliser import RunningNormaliser

ACTIVATION_EPSILON = 1e-5  # keeps an atom that is hardly ever active from being blown up
GRADIENT_STEPS = 32


class NMFEncoder(Classifier):
    """A classifier that divides each band by its deviation, without centring, and encodes it on a dictionary."""

    def __init__(self, n_features: int, coding: dict[str, Any], shrinkage: float, **arguments: Any) -> None:
        super().__init__(n_features=n_features, coding=coding, shrinkage=shrinkage, **arguments)
        self.scaler = RunningNormaliser(n_features, centre=False)
        self.nmf = NMFLayer(n_features, **coding)
        self.normaliser = RunningNormaliser(coding["n_components"], epsilon=ACTIVATION_EPSILON, shrinkage=shrinkage)

    def classify(self, rows: Tensor, activations: Tensor) -> Tensor:
        raise NotImplementedError

    def embed(self, rows: Tensor) -> Tensor:
        return self.nmf(self.scaler(rows))

    def forward(self, rows: Tensor, activations: Tensor | None = None) -> Tensor:
        return self.classify(rows, self.embed(rows) if activations is None else activations)

    def dictionary_atoms(self) -> Tensor:
        return self.nmf.dictionary.detach()

    def explain(self, rows: Tensor, label: int, centred: bool = True) -> Tensor:
        """Integrated gradients, along the line from no activation to each row's. A linear score needs one step."""

        def score(activations: Tensor) -> Tensor:
            scores = self.classify(rows, activations)
            return scores[:, label] - scores.mean(1) * centred

        activations, steps = self.embed(rows), 1 if self.explains_exactly else GRADIENT_STEPS
        slopes = torch.zeros_like(activations)
        with torch.enable_grad():
            for step in range(steps):
                point = (activations * ((step + 0.5) / steps)).requires_grad_()
                slopes += torch.autograd.grad(score(point).sum(), point)[0] / steps
        return torch.column_stack([activations, slopes * activations, score(torch.zeros_like(activations))])


class NMFClassifier(NMFEncoder):
    """A (h - mean) / deviation + b. Without scaling the normaliser stays the identity."""

    kind = "nmf"
    explains_exactly = True

    def __init__(self, n_features: int, n_classes: int, coding: dict[str, Any], shrinkage: float = 0.0) -> None:
        super().__init__(n_features, coding, shrinkage, n_classes=n_classes)
        self.output = nn.Linear(coding["n_components"], n_classes)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def classify(self, rows: Tensor, activations: Tensor) -> Tensor:
        return self.output(self.normaliser(activations))

"""The head on a pretrained encoder."""

from torch import Tensor

from asc.models.classifier import Classifier
from asc.nn.linear import Linear
from asc.nn.normaliser import RunningNormaliser


class RidgeClassifier(Classifier):
    """A linear layer on standardised slices. A clip's score is therefore that of its mean slice."""

    kind = "ridge"

    def __init__(self, n_features: int, n_classes: int, shrinkage: float) -> None:
        super().__init__(n_features=n_features, n_classes=n_classes, shrinkage=shrinkage)
        self.scaler = RunningNormaliser(n_features, shrinkage=shrinkage)
        self.output = Linear(n_features, n_classes)

    def embed(self, rows: Tensor) -> Tensor:
        return rows

    def forward(self, rows: Tensor) -> Tensor:
        return self.output(self.scaler(rows))

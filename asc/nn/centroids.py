"""How far a clip's features lie from each class's."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

MOST_DIRECTIONS = 64
RIDGE = 0.3  # of the mean variance within the classes
MUCH_NEARER = 0.5
MOST_MISTAKEN = 0.05  # of a class's training clips


class ClassDistances(nn.Module):
    """(clips, features) -> (clips, classes) cosine distances to the classes' centroids, from 0 to 2.

    Features are standardised first. The directions in which clips of one class differ most are then shrunk: with C the
    covariance within the classes and r its ridge, by (I + C / r)^(-1/2) along C's leading eigenvectors.
    A clip that is much nearer to an example of no class than to any centroid is as far as can be from them all.
    """

    mean: Tensor
    scale: Tensor
    directions: Tensor
    shrinkage: Tensor
    centroids: Tensor  # zeros for a class without clips
    outliers: Tensor  # the examples of no class

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        """From its `state_dict`."""
        super().__init__()
        for name in ("mean", "scale", "directions", "shrinkage", "centroids", "outliers"):
            self.register_buffer(name, tensors[name])

    @classmethod
    def fitted(cls, features: Tensor, labels: Tensor, n_classes: int, outliers: Tensor) -> "ClassDistances":
        """Of the features of `outliers`, those that resemble a class are left out."""

        def class_sums(rows: Tensor) -> Tensor:
            return rows.new_zeros(n_classes, rows.shape[1]).index_add_(0, labels, rows)

        mean, deviation = features.mean(0), features.std(0, correction=0)
        scale = 1 / (deviation + 0.1 * deviation.mean()).clamp(min=1e-12)
        scaled, counts = (features - mean) * scale, labels.bincount(minlength=n_classes)
        within = scaled - class_sums(scaled)[labels] / counts[labels, None]
        _, singular, directions = torch.linalg.svd(within.double(), full_matrices=False)
        variances, ridge = singular[:MOST_DIRECTIONS].square(), RIDGE * singular.square().sum() / features.shape[1]
        shrinkage = 1 - (1 + variances / ridge.clamp(min=1e-6)).rsqrt()
        tensors = {"directions": directions[:MOST_DIRECTIONS].float(), "shrinkage": shrinkage.float()}
        distances = cls({"mean": mean, "scale": scale, "centroids": mean, "outliers": outliers, **tensors})
        whitened = distances.whitened(features)
        distances.centroids, distances.outliers = normalize(class_sums(whitened)), distances.whitened(outliers)
        mistaken = class_sums(distances._compared(whitened)[1].float())
        distances.outliers = distances.outliers[(mistaken <= MOST_MISTAKEN * counts[:, None]).all(0)]
        return distances

    def whitened(self, features: Tensor) -> Tensor:
        scaled = (features - self.mean) * self.scale
        return normalize(scaled - (scaled @ self.directions.T * self.shrinkage) @ self.directions)

    def forward(self, features: Tensor) -> Tensor:
        distances, resembles = self._compared(self.whitened(features))
        return distances.masked_fill(resembles.any(1, keepdim=True), 2)

    def _compared(self, whitened: Tensor) -> tuple[Tensor, Tensor]:
        distances = 1 - whitened @ self.centroids.T
        return distances, 1 - whitened @ self.outliers.T < MUCH_NEARER * distances.amin(1, keepdim=True)

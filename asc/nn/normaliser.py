"""Standardises features by statistics that follow the training data."""

import torch
from torch import Tensor, nn

CHUNK_ROWS = 1024


class RunningNormaliser(nn.Module):
    """y = (x - mean) / sqrt(variance + epsilon), for x of shape (rows, features).

    Unlike batch normalisation it always uses its stored statistics, and they are constants in the gradient.
    In training mode each call first moves them by `momentum` toward the batch's. `reset` sets them outright.
    A feature that never varies is left unscaled. With `centre=False` the mean is not subtracted.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, n_features: int, momentum: float = 0.0, centre: bool = True, epsilon: float = 1e-12) -> None:
        super().__init__()
        self.momentum, self.centre, self.epsilon = momentum, centre, epsilon
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("variance", torch.ones(n_features))

    @property
    def scale(self) -> Tensor:
        return torch.where(self.variance > 0, (self.variance + self.epsilon).rsqrt(), 1)

    @torch.no_grad()
    def reset(self, rows: Tensor, weights: Tensor | None = None) -> None:
        """Take the mean and the population variance of `rows`, each counted `weights` times."""
        mean, variance = _moments(rows, weights)
        self.mean.copy_(mean)
        self.variance.copy_(variance)

    def forward(self, rows: Tensor) -> Tensor:
        if self.training and self.momentum:
            with torch.autocast(rows.device.type, enabled=False):
                mean, variance = _moments(rows.detach().to(self.mean.dtype), None)
            self.mean.lerp_(mean, self.momentum)
            self.variance.lerp_(variance, self.momentum)
        return (rows - self.mean if self.centre else rows) * self.scale


def _moments(rows: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor]:
    shares = rows.new_full((len(rows),), 1 / len(rows)) if weights is None else (weights / weights.sum()).to(rows)
    chunks = list(zip(shares.split(CHUNK_ROWS), rows.split(CHUNK_ROWS), strict=True))
    # Summing offsets from the first row gives a constant feature a variance of exactly zero.
    mean = rows[0] + torch.stack([share @ (chunk - rows[0]) for share, chunk in chunks]).sum(0)
    return mean, torch.stack([share @ (chunk - mean).square_() for share, chunk in chunks]).sum(0)

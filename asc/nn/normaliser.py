"""Standardises features by statistics that follow the training data."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

CHUNK_ROWS = 1024


class RunningNormaliser(nn.Module):
    """y = (x - mean) / sqrt(variance + epsilon), for x of shape (rows, features).

    Unlike batch normalisation it always uses its stored statistics, and they are constants in the gradient.
    A feature that never varies is left unscaled.

    Args:
        momentum: In training mode each call first moves the statistics by this share toward the batch's.
        centre: Whether the mean is subtracted.
        shrinkage: This share of the mean variance is added to each, so that a rare feature is not blown up.

    Example:
        normaliser = RunningNormaliser(291)
        normaliser.reset(training_rows)
        normaliser(rows)
    """

    mean: Tensor
    variance: Tensor

    def __init__(
        self,
        n_features: int,
        momentum: float = 0.0,
        centre: bool = True,
        epsilon: float = 1e-12,
        shrinkage: float = 0.0,
    ) -> None:
        super().__init__()
        self.momentum, self.centre, self.epsilon, self.shrinkage = momentum, centre, epsilon, shrinkage
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("variance", torch.ones(n_features))

    @property
    def scale(self) -> Tensor:
        variance = self.variance + self.shrinkage * self.variance.mean() if self.shrinkage else self.variance
        return torch.where(variance > 0, (variance + self.epsilon).rsqrt(), 1)

    @torch.no_grad()
    def reset(self, rows: Tensor, weights: Tensor | None = None) -> None:
        """Take the mean and the population variance of `rows`, each counted `weights` times."""
        mean, variance = _moments(rows, weights)
        self.mean.copy_(mean)
        self.variance.copy_(variance)

    @torch.no_grad()
    def mute_steady(self, spread: float) -> None:
        """Scale toward 0 the features whose deviation is under this share of their mean, instead of blowing them up."""
        floor = (spread * self.mean.double()).square()
        self.variance.copy_(((self.variance + floor).square() / self.variance.clamp(min=1e-30)).clamp(max=1e30))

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
    # Small results that stayed between the chunks' large temporaries would keep the heap from reusing their space.
    sums = rows.new_empty(len(chunks), rows.shape[1])

    def total(terms: Callable[[Tensor], Tensor]) -> Tensor:
        for own, (share, chunk) in zip(sums, chunks, strict=True):
            own.copy_(share @ terms(chunk))
        return sums.sum(0)

    # Summing offsets from the first row gives a constant feature a variance of exactly zero.
    mean = rows[0] + total(lambda chunk: chunk - rows[0])
    return mean, total(lambda chunk: (chunk - mean).square_())

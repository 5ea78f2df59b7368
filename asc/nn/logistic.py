"""Logistic regression by L-BFGS, with scikit-learn's objective and torch's matrix products."""

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from asc.nn.linear import linear
from asc.nn.normaliser import RunningNormaliser

CHUNK_ROWS = 2048
OPENBLAS = ThreadpoolController().select(internal_api="openblas")


@torch.no_grad()
def fit_logistic(
    layer: nn.Linear,
    normaliser: RunningNormaliser,
    rows: Tensor,
    labels: Tensor,
    weights: Tensor,
    nu: float,
    iterations: int,
) -> None:
    """Move `layer` toward the minimum of sum(weights * cross-entropy) + |A|^2 / (2 nu), on normalised rows.

    `labels` are class numbers, or (rows, classes) shares from 0 to 1: each class then has its own binary loss.
    The bias is free. The normaliser is folded into A, so `rows` is never copied.
    """
    mean, scale, total = normaliser.mean, normaliser.scale, weights.sum().item()
    chunks = list(
        zip(
            *(each.split(CHUNK_ROWS) for each in (rows, labels.reshape(len(labels), -1), weights[:, None].to(rows))),
            strict=True,
        )
    )

    loss_and_slopes = _softmax_loss if labels.ndim == 1 else _sigmoid_loss

    def unpack(flat: np.ndarray) -> tuple[Tensor, Tensor]:
        values = torch.from_numpy(flat).to(rows).view(layer.out_features, -1)
        return values[:, :-1], values[:, -1]

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix, bias = unpack(flat)
        folded = matrix * scale
        folded_bias = bias - folded @ mean
        loss = matrix.double().square().sum() / (2 * nu)
        slope, bias_slope = torch.zeros_like(folded), torch.zeros_like(bias)
        for chunk, label, weight in chunks:
            own, errors = loss_and_slopes(linear(chunk, folded, folded_bias), label, weight)
            loss += own
            slope += errors.T @ chunk
            bias_slope += errors.sum(0)
        slope = (slope - bias_slope.outer(mean)) * scale + matrix / nu
        return loss.item() / total, torch.column_stack([slope, bias_slope]).cpu().double().flatten().numpy() / total

    start = torch.column_stack([layer.weight, layer.bias]).cpu().double().flatten().numpy()
    with OPENBLAS.limit(limits=1):  # SciPy's idle threads would spin against torch's
        options = {"maxiter": iterations, "maxls": 50, "gtol": 1e-5}
        matrix, bias = unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
    layer.weight.copy_(matrix)
    layer.bias.copy_(bias)


def _softmax_loss(scores: Tensor, labels: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    scores = scores.log_softmax(1)
    return -(scores.gather(1, labels) * weights).sum(), scores.exp().mul_(weights).scatter_add_(1, labels, -weights)


def _sigmoid_loss(scores: Tensor, shares: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    loss = nn.functional.binary_cross_entropy_with_logits(scores, shares.to(scores), weights, reduction="sum")
    return loss, scores.sigmoid().sub_(shares).mul_(weights)

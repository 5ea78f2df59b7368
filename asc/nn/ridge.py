"""Ridge regression, in closed form."""

import torch
from torch import Tensor

from asc.nn.linear import linear, matmul

CHUNK_ROWS = 2048


def fit_ridge(rows: Tensor, targets: Tensor, weights: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """The (outputs, features) W and the b that minimise sum_i weights_i |W rows_i + b - targets_i|^2 + ridge |W|^2.

    It solves for whichever are fewer, the rows or the features. So the time grows only in proportion to many rows,
    which may be larger than memory.
    """
    shares = weights[None] / weights.sum()
    centre, aim = shares @ rows, shares @ targets

    def weighted(part: slice) -> tuple[Tensor, Tensor]:
        roots = weights[part, None].sqrt()
        return (rows[part] - centre) * roots, (targets[part] - aim) * roots

    if len(rows) <= rows.shape[1]:
        inputs, outputs = weighted(slice(None))
        solution = matmul(_solve(linear(inputs, inputs), outputs, ridge).T, inputs)
    else:
        gram, products = (rows.new_zeros(rows.shape[1], each.shape[1]) for each in (rows, targets))
        for start in range(0, len(rows), CHUNK_ROWS):
            inputs, outputs = weighted(slice(start, start + CHUNK_ROWS))
            gram += matmul(inputs.T, inputs)
            products += matmul(inputs.T, outputs)
        solution = _solve(gram, products, ridge).T
    return solution, (aim - centre @ solution.T)[0]


def _solve(gram: Tensor, right: Tensor, ridge: float) -> Tensor:
    # With very many rows, the rounding of float32 would outweigh the ridge.
    gram.diagonal().add_(max(ridge, 1e-6 * float(gram.trace())))
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))

"""Nonnegative sparse coding in a fixed number of differentiable steps.

With slices v (rows, bands) and a dictionary W (atoms, bands), both approach
argmin over h >= 0 of D(v | hW) + l1 |h|_1 + l2/2 |h|^2.
"""

import torch
from torch import Tensor

from asc.nn.linear import linear, matmul

PENALTY = 0.5
RELAXATION = 1.8
START_STEPS = 10
SPREAD = 0.02
TINY = 1e-12


class ADMM:
    """Over-relaxed ADMM for D = 1/2 |v - hW|^2, with r = `penalty`, a = RELAXATION and P = (WW' + (r + l2) I)^-1.

    z = c = (vW' - l1) P, then each step z += a (c + r |z| P - relu(z)); the activations are relu(z).
    As relu(z) = (z + |z|) / 2, a step is z = (1 - a/2) z + a c + |z| M, with M = a r P - a/2 I.
    By Woodbury's identity M = `diagonal` I + `factor` W', which is cheaper in two products when bands are few.
    """

    def __init__(self, dictionary: Tensor, l1: float, l2: float, penalty: float = PENALTY) -> None:
        n_atoms, n_bands = dictionary.shape
        shift = penalty + l2
        self.dictionary, self.penalties = dictionary, (l1, l2)
        if n_bands < n_atoms:  # either way it is PW, from the smaller inverse
            self.projection = matmul(dictionary, _plus_diagonal(matmul(dictionary.T, dictionary), shift).inverse())
        else:
            self.projection = matmul(_plus_diagonal(linear(dictionary, dictionary), shift).inverse(), dictionary)
        self.offset = l1 / shift * (self.projection @ dictionary.sum(0) - 1)
        self.factor = -RELAXATION * penalty / shift * self.projection
        self.diagonal = RELAXATION * (penalty / shift - 0.5)
        few_bands = 2.5 * n_bands < n_atoms
        self.mixing = None if few_bands else _plus_diagonal(linear(self.factor, dictionary), self.diagonal)

    def __call__(self, slices: Tensor, steps: int, state: Tensor | None = None) -> Tensor:
        """z after `steps` steps from `state`, or from c."""
        start = linear(slices, self.projection, self.offset)
        state = start if state is None else state
        drive = RELAXATION * start
        for _ in range(steps):
            state = self._mix(state.abs()).add_(drive).add_(state, alpha=1 - RELAXATION / 2)
        return state

    def _mix(self, sizes: Tensor) -> Tensor:
        if self.mixing is not None:
            return linear(sizes, self.mixing)
        return linear(matmul(sizes, self.factor), self.dictionary).add_(sizes, alpha=self.diagonal)


def _plus_diagonal(matrix: Tensor, value: float) -> Tensor:
    return matrix.add_(torch.eye(len(matrix), dtype=matrix.dtype, device=matrix.device), alpha=value)


def code_euclidean(slices: Tensor, admm: ADMM, steps: int) -> Tensor:
    # A few steps can leave traces on silence, whose solution is zero.
    return admm(slices, steps).relu() * slices.any(-1, keepdim=True)


def code_kl(slices: Tensor, admm: ADMM, steps: int) -> Tensor:
    """Multiplicative updates for the generalised Kullback-Leibler divergence, from the Euclidean solution.

    From a flat start they would need hundreds of steps to become sparse.
    """
    start = revived(code_euclidean(slices, admm, START_STEPS), slices, admm.dictionary)
    return update_kl(slices, admm.dictionary, start, *admm.penalties, steps)


def revived(activations: Tensor, slices: Tensor, dictionary: Tensor) -> Tensor:
    """Spread a little of each slice over all atoms: under multiplicative updates a zero stays zero for ever."""
    return activations + slices.sum(-1, keepdim=True) * (SPREAD / dictionary.sum())


def update_kl(slices: Tensor, dictionary: Tensor, activations: Tensor, l1: float, l2: float, steps: int) -> Tensor:
    """No step raises the objective."""
    cost = dictionary.sum(1) + l1 + TINY
    weight = dictionary / cost[:, None]
    for _ in range(steps):
        activations = activations * linear(slices / matmul(activations, dictionary).add_(TINY), weight)
        if l2:
            activations = shrunk(activations, l2 / cost)
    return activations


def shrunk(value: Tensor, curvature: Tensor) -> Tensor:
    """The positive x with curvature * x^2 + x = value."""
    return 2 * value / (1 + (1 + 4 * curvature * value).sqrt())

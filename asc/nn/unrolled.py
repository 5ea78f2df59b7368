"""Nonnegative sparse coding in a fixed number of differentiable steps.

With slices v (rows, bands) and a dictionary W (atoms, bands), both approach
argmin over h >= 0 of D(v | hW) + l1 |h|_1 + l2/2 |h|^2.
"""

import torch
from torch import Tensor

from asc.nn.linear import linear, matmul

PENALTY = 0.5
RELAXATION = 1.8
TINY = 1e-12


class ADMM:
    """Over-relaxed ADMM for D = 1/2 |v - hW|^2, with r = PENALTY, a = RELAXATION and P = (WW' + (r + l2) I)^-1.

    z = c = (vW' - l1) P, then each step z += a (c + r |z| P - relu(z)); the activations are relu(z).
    As relu(z) = (z + |z|) / 2, a step is z = (1 - a/2) z + a c + |z| (a r P - a/2 I): one matrix product.
    """

    def __init__(self, dictionary: Tensor, l1: float, l2: float) -> None:
        n_atoms, n_bands = dictionary.shape
        shift = PENALTY + l2
        identity = torch.eye(max(n_atoms, n_bands), dtype=dictionary.dtype, device=dictionary.device)
        atoms, bands = identity[:n_atoms, :n_atoms], identity[:n_bands, :n_bands]
        if n_bands < n_atoms:  # Woodbury's identity inverts the smaller matrix
            self.projection = matmul(dictionary, torch.linalg.inv(matmul(dictionary.T, dictionary) + shift * bands))
            inverse = (atoms - linear(self.projection, dictionary)) / shift
        else:
            inverse = torch.linalg.inv(linear(dictionary, dictionary) + shift * atoms)
            self.projection = matmul(inverse, dictionary)
        self.offset = -l1 * inverse.sum(1)
        self.mixing = torch.add(RELAXATION * PENALTY * inverse, atoms, alpha=-RELAXATION / 2)

    def __call__(self, slices: Tensor, steps: int, state: Tensor | None = None) -> Tensor:
        """z after `steps` steps from `state`, or from c."""
        start = linear(slices, self.projection, self.offset)
        state = start if state is None else state
        drive = RELAXATION * start
        for _ in range(steps):
            state = linear(state.abs(), self.mixing).add_(drive).add_(state, alpha=1 - RELAXATION / 2)
        return state


def code_euclidean(slices: Tensor, dictionary: Tensor, l1: float, l2: float, steps: int) -> Tensor:
    # A few steps can leave traces on silence, whose solution is zero.
    return ADMM(dictionary, l1, l2)(slices, steps).relu() * slices.any(-1, keepdim=True)


def code_kl(
    slices: Tensor, dictionary: Tensor, l1: float, l2: float, steps: int, start: Tensor | None = None
) -> Tensor:
    """Multiplicative updates for the generalised Kullback-Leibler divergence. No step raises the objective."""
    cost = dictionary.sum(1) + l1 + TINY
    activations = (slices.sum(-1, keepdim=True) / len(dictionary) / cost) if start is None else start
    weight = dictionary / cost[:, None]
    for _ in range(steps):
        activations = activations * linear(slices / matmul(activations, dictionary).add_(TINY), weight)
        if l2:
            activations = shrunk(activations, l2 / cost)
    return activations


def shrunk(value: Tensor, curvature: Tensor) -> Tensor:
    """The positive x with curvature * x^2 + x = value."""
    return 2 * value / (1 + (1 + 4 * curvature * value).sqrt())

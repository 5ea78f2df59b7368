"""Exact Euclidean sparse coding, with the implicit gradient of Mairal, Bach and Ponce."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numba
import torch
from torch import Tensor

from asc.nn.active_set import ATOMS_A_ROUND, solve_on_supports, solve_rows
from asc.nn.linear import linear, matmul

_pool = Lock()  # numba's plainest thread pool aborts when entered twice


def code_exact(slices: Tensor, dictionary: Tensor, l1: float, l2: float, guess: Tensor | None = None) -> Tensor:
    """argmin over h >= 0 of 1/2 |v - hW|^2 + l1 |h|_1 + l2/2 |h|^2, for v (rows, bands) and W (atoms, bands).

    With S the active atoms and g the gradient at h, let b_S = (W_S W_S' + l2 I)^-1 g_S and zero elsewhere.
    The gradient is then bW for v, and b'(v - hW) - h'bW for W.
    """
    return _ExactCoding.apply(slices, dictionary, l1, l2, guess)


class _ExactCoding(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, slices: Tensor, dictionary: Tensor, l1: float, l2: float, guess: Tensor | None) -> Tensor:
        n_atoms, n_bands = dictionary.shape
        gram = linear(dictionary, dictionary)
        gram.diagonal().add_(l2)
        targets = linear(slices, dictionary, slices.new_full((n_atoms,), -l1))
        # A ridge the size of the rounding errors lets duplicate and dependent atoms pass through the factor.
        ridge = 4 * torch.finfo(gram.dtype).eps
        capacity = n_atoms if l2 else min(n_atoms, 2 * n_bands + ATOMS_A_ROUND)
        activations = (
            torch.zeros_like(targets, device="cpu") if guess is None else guess.to("cpu", copy=True).contiguous()
        )
        _run(solve_rows, gram, targets, activations, capacity, ridge)
        activations = activations.to(slices.device)
        ctx.save_for_backward(slices, dictionary, gram, activations)
        ctx.limits = capacity, ridge
        return activations

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        slices, dictionary, gram, activations = ctx.saved_tensors
        solved = _run(solve_on_supports, gram, gradients[0], activations, *ctx.limits)
        adjoint = torch.from_numpy(solved).to(slices.device)
        for_slices = matmul(adjoint, dictionary)
        residual = slices - matmul(activations, dictionary)
        return for_slices, (matmul(residual.T, adjoint) - matmul(for_slices.T, activations)).T, None, None, None


def _run(kernel: Callable[..., Any], *arguments: Tensor | float) -> Any:
    threads = torch.get_num_threads()
    with _pool:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        torch.set_num_threads(threads)  # starting numba's pool resets the OpenMP setting that they share
        return kernel(
            *(each.contiguous().numpy(force=True) if isinstance(each, Tensor) else each for each in arguments)
        )

"""Numba kernels for argmin over h >= 0 of 1/2 h'Gh - c'h, by Lawson and Hanson's active-set method.

The active atoms' Gram matrix is held as a Cholesky factor LL' in float64, updated as atoms come and go.
`factor[i, :i]` is row i of L and `factor[i, i]` the reciprocal of its diagonal. `half` solves L half = c.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit, prange
from numpy import ndarray

ATOMS_A_ROUND = 4  # `_extend` is written out for four
ROWS_A_TASK = 16


def kernel(function: Callable[..., Any], parallel: bool = False) -> Any:
    compiled = partial(njit, fastmath=True, error_model="numpy", parallel=parallel)
    try:
        return compiled(cache=True)(function)
    except RuntimeError:  # numba has no folder that it can write to, so each process compiles anew
        return compiled(cache=False)(function)


parallel_kernel = partial(kernel, parallel=True)


@kernel
def _new_factor(capacity: int) -> ndarray:
    """A row is an odd number of cache lines long. At 512 values, all rows would compete for the same few."""
    return np.empty((capacity + ATOMS_A_ROUND, 8 * (-(-capacity // 8) | 1)))


@kernel
def _extend(
    factor: ndarray,
    half: ndarray,
    active: ndarray,
    size: int,
    atoms: ndarray,
    gram: ndarray,
    target: ndarray,
    ridge: float,
    only_useful: bool,
) -> int:
    """Extend the factor by up to four `atoms`, and return its new size. The factor's last four rows are scratch.

    Their rows are substituted together: one alone would leave the processor waiting for each short sum.
    """
    last, first_size = len(atoms) - 1, size
    a, b, c, d = atoms[0], atoms[min(1, last)], atoms[min(2, last)], atoms[last]
    ra, rb, rc, rd = len(factor) - 4, len(factor) - 3, len(factor) - 2, len(factor) - 1
    for i in range(size):
        sa, sb, sc, sd = 0.0, 0.0, 0.0, 0.0
        for j in range(i):
            sa += factor[i, j] * factor[ra, j]
            sb += factor[i, j] * factor[rb, j]
            sc += factor[i, j] * factor[rc, j]
            sd += factor[i, j] * factor[rd, j]
        other, scale = active[i], factor[i, i]
        factor[ra, i], factor[rb, i] = (gram[a, other] - sa) * scale, (gram[b, other] - sb) * scale
        factor[rc, i], factor[rd, i] = (gram[c, other] - sc) * scale, (gram[d, other] - sd) * scale
    for number, atom in enumerate(atoms):
        row = ra + number
        for i in range(first_size, size):
            value = np.float64(gram[atom, active[i]])
            for j in range(i):
                value -= factor[i, j] * factor[row, j]
            factor[row, i] = value * factor[i, i]
        pivot, rest = np.float64(gram[atom, atom]) + ridge, np.float64(target[atom])
        for i in range(size):
            value = factor[row, i]
            factor[size, i] = value
            pivot -= value * value
            rest -= value * half[i]
        factor[size, size] = 1 / np.sqrt(max(pivot, ridge))
        active[size], half[size] = atom, rest * factor[size, size]
        if rest > 0 or not only_useful:  # the atoms added before it may have made it useless
            size += 1
    return size


@kernel
def _start(
    factor: ndarray, half: ndarray, active: ndarray, activations: ndarray, gram: ndarray, target: ndarray, ridge: float
) -> int:
    """Factor the atoms with positive activations, and count them."""
    count = 0
    for atom in range(len(gram)):
        if activations[atom] > 0 and count < len(active):
            active[count] = atom
            count += 1
    for size in range(0, count, ATOMS_A_ROUND):
        _extend(factor, half, active, size, active[size : min(size + ATOMS_A_ROUND, count)], gram, target, ridge, False)
    return count


@kernel
def _remove(factor: ndarray, half: ndarray, active: ndarray, values: ndarray, size: int, place: int) -> None:
    """Drop the row at `place`, and rotate the rows below it back into a triangle."""
    for i in range(place, size - 1):
        active[i], values[i] = active[i + 1], values[i + 1]
        along, across = factor[i + 1, i], 1 / factor[i + 1, i + 1]
        scale = 1 / np.sqrt(along * along + across * across)
        cosine, sine = along * scale, across * scale
        for j in range(i):
            factor[i, j] = factor[i + 1, j]
        factor[i, i] = scale
        for j in range(i + 2, size):
            left, right = factor[j, i], factor[j, i + 1]
            factor[j, i], factor[j, i + 1] = cosine * left + sine * right, cosine * right - sine * left
        half[i], half[i + 1] = cosine * half[i] + sine * half[i + 1], cosine * half[i + 1] - sine * half[i]


@kernel
def _solve(factor: ndarray, half: ndarray, size: int, solution: ndarray) -> None:
    for i in range(size):
        solution[i] = half[i]
    for i in range(size - 1, -1, -1):
        value = solution[i] * factor[i, i]
        solution[i] = value
        for j in range(i):
            solution[j] -= factor[i, j] * value


@kernel
def _descend(factor: ndarray, half: ndarray, active: ndarray, values: ndarray, size: int, solution: ndarray) -> int:
    """Move `values` toward the active atoms' unconstrained optimum, dropping each atom that reaches zero on the way."""
    while True:
        _solve(factor, half, size, solution)
        step, blocking = 1.0, -1
        for i in range(size):
            if solution[i] < 0 and values[i] <= step * (values[i] - solution[i]):
                step, blocking = values[i] / (values[i] - solution[i]), i
        for i in range(size):
            values[i] = max(values[i] + step * (solution[i] - values[i]), 0.0)
        if blocking < 0:
            return size
        _remove(factor, half, active, values, size, blocking)
        size -= 1


@kernel
def _slopes(gram: ndarray, target: ndarray, active: ndarray, values: ndarray, size: int, slopes: ndarray) -> None:
    """c - Gh, zero on the active atoms."""
    real = gram.dtype.type
    for k in range(len(slopes)):
        slopes[k] = target[k]
    for i in range(0, size - 3, 4):
        a, b, c, d = active[i], active[i + 1], active[i + 2], active[i + 3]
        va, vb, vc, vd = real(values[i]), real(values[i + 1]), real(values[i + 2]), real(values[i + 3])
        for k in range(len(slopes)):
            slopes[k] -= va * gram[a, k] + vb * gram[b, k] + vc * gram[c, k] + vd * gram[d, k]
    for i in range(size - size % 4, size):
        a, va = active[i], real(values[i])
        for k in range(len(slopes)):
            slopes[k] -= va * gram[a, k]
    for i in range(size):
        slopes[active[i]] = 0


@kernel
def _steepest(slopes: ndarray, tolerance: float, atoms: ndarray, best: ndarray) -> int:
    """Fill `atoms` with those whose slopes are the largest, in order, and count them."""
    count, floor = 0, slopes.dtype.type(tolerance)
    for k in range(len(slopes)):
        if slopes[k] > floor:
            place = min(count, len(atoms) - 1)
            while place and best[place - 1] < slopes[k]:
                atoms[place], best[place] = atoms[place - 1], best[place - 1]
                place -= 1
            atoms[place], best[place] = k, slopes[k]
            count = min(count + 1, len(atoms))
            if count == len(atoms):
                floor = best[count - 1]
    return count


@parallel_kernel
def solve_rows(gram: ndarray, targets: ndarray, activations: ndarray, capacity: int, ridge: float) -> None:
    """Replace each row of `activations`, a nonnegative start, by the solution for that row of `targets`."""
    for task in prange(-(-len(targets) // ROWS_A_TASK)):
        rows = slice(task * ROWS_A_TASK, (task + 1) * ROWS_A_TASK)
        _solve_rows(gram, targets[rows], activations[rows], capacity, ridge)


@kernel
def _solve_rows(gram: ndarray, targets: ndarray, activations: ndarray, capacity: int, ridge: float) -> None:
    factor, active = _new_factor(capacity), np.empty(capacity, np.uint32)
    half, values, solution = np.empty(capacity), np.empty(capacity), np.empty(capacity)
    slopes, best, atoms = (
        np.empty(len(gram), gram.dtype),
        np.empty(ATOMS_A_ROUND, gram.dtype),
        np.empty(ATOMS_A_ROUND, np.uint32),
    )
    for row in range(len(targets)):
        target, result = targets[row], activations[row]
        size = _start(factor, half, active, result, gram, target, ridge)
        for i in range(size):
            values[i] = result[active[i]]
        tolerance = ridge * np.abs(target).max()
        for _ in range(4 * len(gram)):  # rounding could otherwise make it cycle
            size = _descend(factor, half, active, values, size, solution)
            _slopes(gram, target, active, values, size, slopes)
            before, count = size, min(_steepest(slopes, tolerance, atoms, best), capacity - size)
            if count:
                size = _extend(factor, half, active, size, atoms[:count], gram, target, ridge, True)
                values[before:size] = 0
            if size == before:
                break
        result[:] = 0
        for i in range(size):
            result[active[i]] = values[i]


@parallel_kernel
def solve_on_supports(gram: ndarray, targets: ndarray, activations: ndarray, capacity: int, ridge: float) -> ndarray:
    """For each row, G_SS^-1 target_S on the set S of its positive activations, and zero elsewhere."""
    result = np.zeros(targets.shape, targets.dtype)
    for task in prange(-(-len(targets) // ROWS_A_TASK)):
        factor, active = _new_factor(capacity), np.empty(capacity, np.uint32)
        half, solution = np.empty(capacity), np.empty(capacity)
        for row in range(task * ROWS_A_TASK, min((task + 1) * ROWS_A_TASK, len(targets))):
            size = _start(factor, half, active, activations[row], gram, targets[row], ridge)
            _solve(factor, half, size, solution)
            for i in range(size):
                result[row, active[i]] = solution[i]
    return result

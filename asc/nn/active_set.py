"""Numba kernels for argmin over h >= 0 of 1/2 h'Gh - c'h, by Lawson and Hanson's active-set method.

The active atoms' Gram matrix is held as a Cholesky factor LL' in float64, updated as atoms come and go.
`factor[i, :i]` is row i of L and `factor[i, i]` the reciprocal of its diagonal. `half` solves L half = c.
"""

import numpy as np
from numba import njit, prange
from numpy import ndarray

ATOMS_A_ROUND = 4
ROWS_A_TASK = 16
kernel = njit(cache=True, fastmath=True, error_model="numpy")
parallel_kernel = njit(cache=True, fastmath=True, error_model="numpy", parallel=True)


@kernel
def _append(
    factor: ndarray, half: ndarray, active: ndarray, size: int, gram: ndarray, target: ndarray, ridge: float
) -> None:
    """Extend the factor by the atom `active[size]`."""
    atom = active[size]
    pivot, rest = np.float64(gram[atom, atom]) + ridge, np.float64(target[atom])
    for i in range(size):
        value = np.float64(gram[atom, active[i]])
        for j in range(i):
            value -= factor[i, j] * factor[size, j]
        value *= factor[i, i]
        factor[size, i] = value
        pivot -= value * value
        rest -= value * half[i]
    factor[size, size] = 1 / np.sqrt(max(pivot, ridge))
    half[size] = rest * factor[size, size]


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
    factor, active = np.empty((capacity, capacity)), np.empty(capacity, np.uint32)
    half, values, solution = np.empty(capacity), np.empty(capacity), np.empty(capacity)
    slopes, best, atoms = (
        np.empty(len(gram), gram.dtype),
        np.empty(ATOMS_A_ROUND, gram.dtype),
        np.empty(ATOMS_A_ROUND, np.uint32),
    )
    for row in range(len(targets)):
        target, result, size = targets[row], activations[row], 0
        for atom in range(len(gram)):
            if result[atom] > 0 and size < capacity:
                active[size], values[size] = atom, result[atom]
                _append(factor, half, active, size, gram, target, ridge)
                size += 1
        tolerance = ridge * np.abs(target).max()
        for _ in range(4 * len(gram)):  # rounding could otherwise make it cycle
            size = _descend(factor, half, active, values, size, solution)
            _slopes(gram, target, active, values, size, slopes)
            before = size
            for i in range(min(_steepest(slopes, tolerance, atoms, best), capacity - size)):
                active[size], values[size] = atoms[i], 0
                _append(factor, half, active, size, gram, target, ridge)
                size += half[size] > 0  # the atoms added before it may have made it useless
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
        factor, active = np.empty((capacity, capacity)), np.empty(capacity, np.uint32)
        half, solution = np.empty(capacity), np.empty(capacity)
        for row in range(task * ROWS_A_TASK, min((task + 1) * ROWS_A_TASK, len(targets))):
            size = 0
            for atom in range(len(gram)):
                if activations[row, atom] > 0:
                    active[size] = atom
                    _append(factor, half, active, size, gram, targets[row], ridge)
                    size += 1
            _solve(factor, half, size, solution)
            for i in range(size):
                result[row, active[i]] = solution[i]
    return result

"""Sparse NMF: learns a dictionary of nonnegative unit atoms without labels.

It lowers the sum over slices of D(v | hW) + l1 |h|_1 + l2/2 |h|^2, and no round raises it.
"""

from collections.abc import Iterator
from itertools import count, islice

import torch
from torch import Tensor

from asc.nn.linear import linear, matmul
from asc.nn.nmf_layer import project_atoms
from asc.nn.unrolled import ADMM, PENALTY, SPREAD, TINY, revived, shrunk, update_kl

CHUNK_ROWS = 1024
ADMM_STEPS = 6
LEAST_PENALTY = 0.05
MOMENTUM = 0.7
START_ROUNDS = 8
BLOCK_ATOMS = 32


@torch.no_grad()
def factorise(
    slices: Tensor, n_components: int, divergence: str, l1: float, l2: float
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield (dictionary, activations) after each round, without end. The next round may overwrite them."""
    rounds = _euclidean_rounds if divergence == "euclidean" else _kl_rounds
    yield from rounds(slices, _first_atoms(slices, n_components), l1, l2)


def costs(slices: Tensor, dictionary: Tensor, activations: Tensor, divergence: str, l1: float, l2: float) -> Tensor:
    """(rows,) each slice's term of the objective."""
    rebuilt = matmul(activations, dictionary)
    if divergence == "euclidean":
        misfit = rebuilt.sub_(slices).square_().sum(1) / 2
    else:
        misfit = (torch.xlogy(slices, slices / (rebuilt + TINY)) - slices + rebuilt).sum(1)
    return misfit + l1 * activations.sum(1) + (l2 / 2 * activations.square().sum(1) if l2 else 0)


def _first_atoms(slices: Tensor, n_components: int) -> Tensor:
    """Randomly chosen slices that are not silent, and noise where there are too few."""
    atoms = torch.rand(n_components, slices.shape[1]).to(slices)
    audible = slices.any(1).nonzero()[:, 0]
    chosen = audible[torch.randperm(len(audible))[:n_components]]
    atoms[: len(chosen)] = slices[chosen]
    return torch.nn.functional.normalize(atoms, dim=1)


def _euclidean_rounds(slices: Tensor, dictionary: Tensor, l1: float, l2: float) -> Iterator[tuple[Tensor, Tensor]]:
    """A few warm-started ADMM steps on the activations, then the best unit atom for each in turn.

    Without an l1 penalty the activations are dense, and after the start coordinate descent refines them sooner.
    A round starts a little beyond the last one's dictionary. If it ends no lower, its result is dropped.
    """
    penalty = min(max(2.5 * l1, LEAST_PENALTY), PENALTY)  # denser solutions are reached sooner with a lower one
    chunks, ahead = slices.split(CHUNK_ROWS), dictionary
    states: list[Tensor | None] = [None] * len(chunks)
    activations, spare = slices.new_zeros(2, len(slices), len(dictionary))
    lowest = 0.0  # the objective, less that of zero activations
    for done in count():
        if l1 or done < START_ROUNDS:
            admm = ADMM(ahead, l1, l2, penalty)
            for number, (rows, held) in enumerate(zip(chunks, spare.split(CHUNK_ROWS), strict=True)):
                states[number] = state = admm(rows, ADMM_STEPS, states[number])
                torch.clamp(state, min=0, out=held)
        else:
            spare.copy_(_swept(slices, ahead, activations, l2))
        usage, evidence = slices.new_zeros(len(dictionary), len(dictionary)), torch.zeros_like(dictionary)
        for rows, held in zip(chunks, spare.split(CHUNK_ROWS), strict=True):
            transposed = held.T.contiguous()
            usage += matmul(transposed, held)
            evidence += matmul(transposed, rows)
        atoms = _refitted(ahead, usage, evidence)
        misfit = (atoms * (matmul(usage, atoms) / 2 - evidence)).sum(dtype=torch.float64)
        objective = (misfit + l1 * spare.sum() + l2 / 2 * usage.trace()).item()
        if objective < lowest:
            ahead = project_atoms(atoms.lerp(dictionary, -MOMENTUM), atoms) if lowest else atoms
            lowest, dictionary, activations, spare = objective, atoms, spare, activations
        else:
            ahead = dictionary
        yield dictionary, activations


def _swept(slices: Tensor, dictionary: Tensor, activations: Tensor, l2: float) -> Tensor:
    """The best activation of each atom in turn. What lies outside a block of atoms enters by one matrix product."""
    others = linear(dictionary, dictionary).fill_diagonal_(0) / (1 + l2)
    wanted, values = linear(dictionary, slices) / (1 + l2), activations.T.clone(memory_format=torch.contiguous_format)
    for start in range(0, len(dictionary), BLOCK_ATOMS):
        block = slice(start, start + BLOCK_ATOMS)
        earlier = others[block, block].tril()
        others[block, block] -= earlier
        own, rest = values[block], wanted[block] - matmul(others[block], values)
        for atom in range(len(own)):
            torch.clamp(torch.addmv(rest[atom], own[:atom].T, earlier[atom, :atom], alpha=-1), min=0, out=own[atom])
    return values.T


def _refitted(dictionary: Tensor, usage: Tensor, evidence: Tensor) -> Tensor:
    """One sweep of block-coordinate descent, given usage = H'H and evidence = H'V."""
    # A GPU would wait for the CPU at each atom.
    atoms, others = dictionary.to("cpu", copy=True), usage.to("cpu", copy=True).fill_diagonal_(0)
    columns = atoms.T
    for atom, used, seen in zip(atoms, others, evidence.cpu(), strict=True):
        wanted = torch.addmv(seen, columns, used, alpha=-1).relu_()
        if (length := torch.linalg.vector_norm(wanted).item()) > TINY:
            torch.div(wanted, length, out=atom)
    return atoms.to(dictionary.device)


def _kl_rounds(slices: Tensor, dictionary: Tensor, l1: float, l2: float) -> Iterator[tuple[Tensor, Tensor]]:
    """Multiplicative updates from a Euclidean start.

    The atoms' update minimises a bound on the objective with their lengths moved into the activations.
    """
    *_, (dictionary, activations) = islice(_euclidean_rounds(slices, dictionary, l1, l2), START_ROUNDS)
    dictionary = project_atoms(dictionary + SPREAD * dictionary.mean(), dictionary)
    activations = revived(activations, slices, dictionary)
    while True:
        evidence = torch.zeros_like(dictionary)
        for rows, held in zip(slices.split(CHUNK_ROWS), activations.split(CHUNK_ROWS), strict=True):
            held.copy_(update_kl(rows, dictionary, held, l1, l2, steps=1))
            evidence += matmul((rows / matmul(held, dictionary).add_(TINY)).T, held).T
        totals = activations.sum(0)[:, None] + TINY
        squares = activations.square().sum(0)[:, None] if l2 else 0
        atoms = shrunk(dictionary * evidence / totals, l1 + l2 * squares / totals)
        activations *= atoms.norm(dim=1)
        dictionary = project_atoms(atoms, dictionary)
        yield dictionary, activations

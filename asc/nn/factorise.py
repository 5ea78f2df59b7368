"""Sparse NMF: learns a dictionary of nonnegative unit atoms without labels.

It lowers the sum over slices of D(v | hW) + l1 |h|_1 + l2/2 |h|^2, and no round raises it.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from asc.nn.linear import matmul
from asc.nn.nmf_layer import project_atoms
from asc.nn.unrolled import ADMM, TINY, code_kl, shrunk

CHUNK_ROWS = 1024
ADMM_STEPS = 10


@torch.no_grad()
def factorise(
    slices: Tensor, n_components: int, divergence: str, l1: float, l2: float
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield (dictionary, activations) after each round, without end. Both are overwritten by the next round."""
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
    """A few warm-started ADMM steps on the activations, then the best unit atom for each in turn."""
    activations = slices.new_zeros(len(slices), len(dictionary))
    chunks = list(zip(slices.split(CHUNK_ROWS), activations.split(CHUNK_ROWS), strict=True))
    states: list[Tensor | None] = [None] * len(chunks)
    while True:
        admm = ADMM(dictionary, l1, l2)
        usage, evidence = slices.new_zeros(len(dictionary), len(dictionary)), torch.zeros_like(dictionary)
        for number, (rows, held) in enumerate(chunks):
            states[number] = state = admm(rows, ADMM_STEPS, states[number])
            proposed = state.relu()
            new, old = (costs(rows, dictionary, each, "euclidean", l1, l2) for each in (proposed, held))
            torch.where((new < old)[:, None], proposed, held, out=held)
            transposed = held.T.contiguous()
            usage += matmul(transposed, held)
            evidence += matmul(transposed, rows)
        for atom, used, seen, own in zip(dictionary, usage, evidence, usage.diagonal().tolist(), strict=True):
            if own > 0:
                atom.copy_(project_atoms(torch.addmv(seen, dictionary.T, used, alpha=-1).add_(atom, alpha=own), atom))
        yield dictionary, activations


def _kl_rounds(slices: Tensor, dictionary: Tensor, l1: float, l2: float) -> Iterator[tuple[Tensor, Tensor]]:
    """Multiplicative updates. The atoms' update minimises a bound on the objective with their lengths moved into h."""
    # A zero would stay zero for ever.
    dictionary = project_atoms(dictionary + 0.01 * dictionary.mean(), dictionary)
    activations = code_kl(slices, dictionary, l1, l2, steps=0)
    while True:
        evidence = torch.zeros_like(dictionary)
        for rows, held in zip(slices.split(CHUNK_ROWS), activations.split(CHUNK_ROWS), strict=True):
            held.copy_(code_kl(rows, dictionary, l1, l2, 1, held))
            evidence += matmul((rows / matmul(held, dictionary).add_(TINY)).T, held).T
        totals = activations.sum(0)[:, None] + TINY
        squares = activations.square().sum(0)[:, None] if l2 else 0
        atoms = shrunk(dictionary * evidence / totals, l1 + l2 * squares / totals)
        activations *= atoms.norm(dim=1)
        dictionary = project_atoms(atoms, dictionary)
        yield dictionary, activations

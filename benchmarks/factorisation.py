"""NMF: the time to the objective that a peer reaches in 200 iterations.

The problem has no penalty, since the peers do not hold atoms to unit length and could shrink one away.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import torch
from sklearn.decomposition import non_negative_factorization
from torch import Tensor
from torchnmf.nmf import NMF

from asc.nn.factorise import costs, factorise
from benchmarks.harness import SOURCE, Row
from benchmarks.scenes import N_COMPONENTS, scaled

ROWS, ITERATIONS = 4096, 200


def with_scikit_learn(slices: Tensor, beta: int, solver: str) -> tuple[Tensor, Tensor]:
    settings = {"solver": solver, "beta_loss": beta, "max_iter": ITERATIONS, "tol": 0, "random_state": 0}
    with warnings.catch_warnings(action="ignore"):
        activations, dictionary, _ = non_negative_factorization(slices.numpy(), n_components=N_COMPONENTS, **settings)
    return torch.from_numpy(dictionary), torch.from_numpy(activations)


def with_torchnmf(slices: Tensor, beta: int) -> tuple[Tensor, Tensor]:
    model = NMF(slices.shape, N_COMPONENTS)
    model.fit(slices, beta=beta, tol=-torch.inf, max_iter=ITERATIONS)
    return model.W.detach().T, model.H.detach()


def compare(divergence: str, peer: str, fit: Callable[[Tensor], tuple[Tensor, Tensor]], target: float) -> Row:
    slices = scaled(ROWS)
    torch.manual_seed(0)
    start = time.perf_counter()
    factors = fit(slices)
    peer_seconds, goal = time.perf_counter() - start, costs(slices, *factors, divergence, 0, 0).sum()
    rounds, seconds, count = factorise(slices, N_COMPONENTS, divergence, 0, 0), 0.0, 0
    while not count or costs(slices, *factors, divergence, 0, 0).sum() > goal:
        if seconds > 3 * peer_seconds:
            raise RuntimeError(f"asc does not reach {peer}'s objective.")
        start = time.perf_counter()
        factors = next(rounds)
        seconds, count = seconds + time.perf_counter() - start, count + 1
    return Row(f"{divergence} NMF of {ROWS} slices", peer, peer_seconds, seconds, target, f"{SOURCE}; {count} rounds")


def run() -> list[Row]:
    torch.set_flush_denormal(True)  # for both sides
    return [
        compare("euclidean", "scikit-learn, multiplicative", partial(with_scikit_learn, beta=2, solver="mu"), 5),
        compare("euclidean", "scikit-learn, coordinate descent", partial(with_scikit_learn, beta=2, solver="cd"), 5),
        compare("euclidean", "torchnmf", partial(with_torchnmf, beta=2), 5),
        compare("kl", "scikit-learn", partial(with_scikit_learn, beta=1, solver="mu"), 2),
        compare("kl", "torchnmf", partial(with_torchnmf, beta=1), 2),
    ]

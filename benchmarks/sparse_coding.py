"""Exact sparse coding from a cold start."""

import numpy as np
import spams
import torch

from asc.nn.factorise import costs
from benchmarks.harness import SOURCE, Row, best_seconds
from benchmarks.scenes import L1, scaled, started_model

ROWS = 8192


def spams_code(slices: np.ndarray, dictionary: np.ndarray) -> np.ndarray:
    """(rows, bands) and (atoms, bands) -> (rows, atoms), in their precision."""
    columns, atoms = np.asfortranarray(slices.T), np.asfortranarray(dictionary.T)
    return spams.lasso(columns, D=atoms, lambda1=L1, pos=True, numThreads=torch.get_num_threads()).T.toarray()


@torch.no_grad()
def run() -> list[Row]:
    slices, layer = scaled(ROWS), started_model("exact").nmf
    dictionary = layer.dictionary.detach()

    def objective(activations: torch.Tensor) -> float:
        return costs(slices.double(), dictionary.double(), activations.double(), "euclidean", L1, 0).sum().item()

    def ours() -> torch.Tensor:
        return layer(slices)

    def theirs(dtype: torch.dtype) -> torch.Tensor:
        return torch.from_numpy(spams_code(slices.to(dtype).numpy(), dictionary.to(dtype).numpy()))

    reference = objective(theirs(torch.float64))
    gap = abs(objective(ours()) / reference - 1)
    if gap > 1e-6:
        raise RuntimeError(f"The objectives differ by {gap:.0e}.")
    seconds = best_seconds(ours, 7)
    # The peer gets its faster precision, of those that are as exact.
    exact = [dtype for dtype in (torch.float32, torch.float64) if abs(objective(theirs(dtype)) / reference - 1) <= 1e-6]
    peer = min(best_seconds(lambda dtype=dtype: theirs(dtype), 2) for dtype in exact)
    note = f"{SOURCE}; {(ours() > 0).sum() / ROWS:.0f} atoms active; objectives differ by {gap:.0e}"
    return [Row(f"exact coding of {ROWS} slices, cold", "SPAMS `lasso`", peer, seconds, 5, note)]

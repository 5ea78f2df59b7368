"""NMF as a layer: slices in, activations out, with a gradient for the dictionary."""

import torch
from torch import Tensor, nn

from asc.errors import UserError, check_choice, check_range
from asc.nn.unrolled import ADMM, code_euclidean, code_kl

MOST_COMPONENTS = 8192


def check_coding(n_components: int, divergence: str, solver: str, l1: float, l2: float, steps: int) -> None:
    check_range("model.n_components", n_components, 1, MOST_COMPONENTS, whole=True)
    check_choice("model.divergence", divergence, ("euclidean", "kl"))
    check_choice("model.solver", solver, ("unrolled", "exact"))
    check_range("model.l1", l1, 0, 1000)
    check_range("model.l2", l2, 0, 1000)
    check_range("model.steps", steps, 1, 100_000, whole=True)
    if (solver, divergence) == ("exact", "kl"):
        raise UserError("The exact solver is Euclidean. Use model.divergence=euclidean or model.solver=unrolled.")


class NMFLayer(nn.Module):
    """v (rows, bands) -> h (rows, atoms) = argmin over h >= 0 of D(v | hW) + l1 |h|_1 + l2/2 |h|^2.

    W is `dictionary`, (atoms, bands): the paper's W transposed.

    Args:
        divergence: D, which is `euclidean`, 1/2 |v - hW|^2, or `kl`, the generalised Kullback-Leibler divergence.
        solver: `unrolled` takes `steps` steps on any device. `exact` solves the Euclidean problem on the CPU, and
            differentiates its optimality conditions.

    Example:
        NMFLayer(n_bands=291, n_components=512)(torch.rand(8, 291))  # (8, 512)
    """

    def __init__(
        self,
        n_bands: int,
        n_components: int,
        divergence: str = "euclidean",
        solver: str = "unrolled",
        l1: float = 0.2,
        l2: float = 0.0,
        steps: int = 10,
    ) -> None:
        super().__init__()
        check_coding(n_components, divergence, solver, l1, l2, steps)
        self.divergence, self.solver, self.l1, self.l2, self.steps = divergence, solver, l1, l2, steps
        self.dictionary = nn.Parameter(nn.functional.normalize(torch.rand(n_components, n_bands), dim=1))
        self._prepared: ADMM | None = None

    def forward(self, slices: Tensor, guess: Tensor | None = None) -> Tensor:
        """`guess`, earlier activations of the same slices, speeds the exact solver up and changes no result."""
        with torch.autocast(slices.device.type, enabled=False):  # the solvers need more than 16 bits
            return self._code(slices.to(self.dictionary.dtype), guess)

    def _code(self, slices: Tensor, guess: Tensor | None) -> Tensor:
        if self.solver == "exact":
            from asc.nn.exact import code_exact  # numba is slow to import

            return code_exact(slices, self.dictionary, self.l1, self.l2, guess)
        code = code_euclidean if self.divergence == "euclidean" else code_kl
        return code(slices, self._admm(), self.steps)

    def _admm(self) -> ADMM:
        """Preparing it costs as much as coding a minute of sound, so without gradients it is kept while it holds."""
        if torch.is_grad_enabled() or not self.dictionary.is_cpu:
            return ADMM(self.dictionary, self.l1, self.l2)
        admm, atoms = self._prepared, self.dictionary
        same = admm and (admm.penalties, admm.dictionary.dtype) == ((self.l1, self.l2), atoms.dtype)
        if not (admm and same and admm.dictionary.equal(atoms)):
            admm = self._prepared = ADMM(atoms.clone(), self.l1, self.l2)
        return admm


def project_atoms(atoms: Tensor, fallback: Tensor) -> Tensor:
    """Threshold at zero and scale each row to unit length. A row that would vanish is taken from `fallback`."""
    atoms = atoms.clamp(min=0)
    lengths = atoms.norm(dim=-1, keepdim=True)
    return torch.where(lengths > 0, atoms / lengths, fallback)

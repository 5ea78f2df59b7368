"""Support vector machines with a Gaussian kernel, as tensors. `asc.nn.svm_solvers` fits them."""

import torch
from torch import Tensor, nn

from asc.nn.linear import linear

KERNEL_BLOCK = 1 << 19  # kernel values held at once: few enough to stay in the processor's cache
LEAST_BLOCK_ROWS = 128
LOWEST_EXPONENT = -30.0  # far below it, kernel values are denormal and products with them are slow


def gaussian_kernel(rows: Tensor, support: Tensor, gamma: float) -> Tensor:
    """exp(-gamma |row - support vector|^2), (rows, support vectors)."""
    exponents = linear(rows * (2 * gamma), support, -gamma * support.square().sum(1))
    return exponents.sub_(gamma * rows.square().sum(1, keepdim=True)).clamp_(LOWEST_EXPONENT, 0).exp_()


class KernelSVM(nn.Module):
    """One class against the rest: scores = kernel(rows, support) coefficients' + bias, (rows, classes)."""

    support: Tensor
    coefficients: Tensor
    bias: Tensor

    def __init__(self, n_inputs: int, n_support: int, n_classes: int, gamma: float) -> None:
        super().__init__()
        self.arguments = {"n_inputs": n_inputs, "n_support": n_support, "n_classes": n_classes, "gamma": gamma}
        self.gamma, self.n_classes = gamma, n_classes
        self.register_buffer("support", torch.zeros(n_support, n_inputs))
        self.register_buffer("coefficients", torch.zeros(n_classes, n_support))
        self.register_buffer("bias", torch.zeros(n_classes))

    def forward(self, rows: Tensor) -> Tensor:
        blocks = rows.split(max(LEAST_BLOCK_ROWS, KERNEL_BLOCK // len(self.support)))
        return torch.cat([self.combine(gaussian_kernel(block, self.support, self.gamma)) for block in blocks])

    def combine(self, kernel: Tensor) -> Tensor:
        return linear(kernel, self.coefficients, self.bias)


class PairwiseSVM(KernelSVM):
    """One class against another, as in libsvm. A score counts the pairs won, and the summed margins break ties.

    Support vectors are sorted by class, `counts` of each. The margin of class i over class j is
    part[i, j] - part[j, i], where part[i, j] sums class i's kernel values by `coefficients[j]`, plus `bias[i, j]`.
    The scores equal scikit-learn's `decision_function` in its "ovr" shape.
    """

    counts: Tensor

    def __init__(self, n_inputs: int, n_support: int, n_classes: int, gamma: float) -> None:
        super().__init__(n_inputs, n_support, n_classes, gamma)
        self.bias = torch.zeros(n_classes, n_classes)
        self.register_buffer("counts", torch.zeros(n_classes, dtype=torch.int64))

    def combine(self, kernel: Tensor) -> Tensor:
        counts = self.counts.tolist()
        by_class = zip(kernel.split(counts, 1), self.coefficients.split(counts, 1), strict=True)
        parts = torch.stack([values @ coefficients.T for values, coefficients in by_class], 1) + self.bias
        margins = parts - parts.mT
        total = margins.sum(2)
        return (margins > 0).sum(2) + total / (3 * (total.abs() + 1))

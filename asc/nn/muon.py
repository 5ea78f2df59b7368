"""Muon (Jordan et al., 2024): momentum whose steps on weight matrices are made nearly orthogonal.

torch's own takes no convolutions, and always multiplies in bfloat16, which many processors lack.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from asc.nn.linear import linear, matmul

ITERATIONS = 4
A, B, C = 3.4445, -4.775, 2.0315  # each iteration maps a singular value s to A s + B s^3 + C s^5
STEP_SIZE = 0.2  # the root mean square of a step, as AdamW's usually is: the two can share a rate


class Muon(torch.optim.AdamW):
    """For a network's hidden matrices. Its first and last, and its vectors, take AdamW's steps."""

    def __init__(self, parameters: Sequence[nn.Parameter], in_bfloat16: bool, **settings: Any) -> None:
        hidden = [each for each in parameters if each.ndim > 1][1:-1]
        others = [each for each in parameters if not any(each is one for one in hidden)]
        super().__init__([{"params": others}, {"params": hidden}], **settings)
        self.in_bfloat16 = in_bfloat16

    def step(self, closure: Any = None) -> Any:
        loss, group = closure() if closure else None, self.param_groups[1]
        with torch.no_grad():
            for parameter in group["params"]:
                if (gradient := parameter.grad) is not None:
                    if not (state := self.state[parameter]):  # AdamW loads no state without a `step`
                        state.update(momentum=torch.zeros_like(gradient), step=torch.zeros(()))
                    momentum = state["momentum"]
                    ahead = gradient.lerp(momentum.lerp_(gradient, 1 - group["betas"][0]), group["betas"][0])
                    matrix = orthogonalised(ahead.flatten(1), self.in_bfloat16)
                    size = group["lr"] * STEP_SIZE * max(matrix.shape) ** 0.5
                    parameter.mul_(1 - group["lr"] * group["weight_decay"]).sub_(matrix.view_as(ahead), alpha=size)
                    parameter.grad = None  # so that AdamW passes it over
        super().step()
        return loss


def orthogonalised(matrix: Tensor, in_bfloat16: bool = False) -> Tensor:
    """With the same singular vectors, and all but its smallest singular values near 1, by Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, in_bfloat16).T
    matrix = (matrix / (matrix.norm() + 1e-12)).to(torch.bfloat16 if in_bfloat16 else matrix.dtype)
    for _ in range(ITERATIONS):
        gram = linear(matrix, matrix)
        matrix = matmul(linear(gram, gram).mul_(C).add_(gram, alpha=B), matrix).add_(matrix, alpha=A)
    return matrix

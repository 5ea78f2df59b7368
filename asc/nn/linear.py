"""Matrix products at the processor's full rate.

On x86 torch sends float32 products to MKL, which runs at half speed on AMD processors. oneDNN, also inside torch,
does not. Every other device and type takes torch's usual path. So does everything, if torch's private call into
oneDNN is gone or has changed.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
LEAST_MULTIPLICATIONS = 1 << 22  # below this, preparing oneDNN's kernel costs more than it saves


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows @ weight.T + bias, as `torch.nn.functional.linear`."""
    if not (
        HAS_ONEDNN
        and rows.is_cpu
        and rows.dtype == weight.dtype == torch.float32
        and rows.numel() * len(weight) >= LEAST_MULTIPLICATIONS
        and not torch.is_autocast_enabled("cpu")
        and _onednn_works()
    ):
        return nn.functional.linear(rows, weight, bias)
    if rows.ndim == 2:
        return _OneDNNLinear.apply(rows, weight, bias)
    return _OneDNNLinear.apply(rows.reshape(-1, rows.shape[-1]), weight, bias).view(*rows.shape[:-1], -1)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """left @ right, for a matrix `right`."""
    return linear(left, right.T)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def _onednn_linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    dense = weight if weight.T.is_contiguous() else weight.contiguous()
    return torch.ops.mkldnn._linear_pointwise(rows, dense, bias, "none", [], "")


@cache
def _onednn_works() -> bool:
    """Whether the private call still exists, takes these arguments, and agrees with the public one."""
    values = torch.arange(-8, 8, dtype=torch.float32, device="cpu").view(4, 4)
    trials = [(values, values[:3], values[0, :3]), (values.T, values.T, None)]
    try:
        return all(torch.equal(_onednn_linear(*each), nn.functional.linear(*each)) for each in trials)
    except (AttributeError, RuntimeError, TypeError):
        return False


class _OneDNNLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return _onednn_linear(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (rows, weight) = gradients, ctx.saved_tensors
        return (
            matmul(gradient, weight) if ctx.needs_input_grad[0] else None,
            matmul(gradient.T, rows) if ctx.needs_input_grad[1] else None,
            gradient.sum(0) if ctx.needs_input_grad[2] else None,
        )

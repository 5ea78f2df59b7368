"""Fully connected layers with rectifiers and dropout."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor, nn

from asc.nn.linear import Linear

LEAST_MASK_VALUES = 1 << 20


class Dropout(nn.Dropout):
    """On a CPU, drawing a mask costs as much as the layer. So each mask is a random part of one long table."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        size = input.numel()
        masks = _dropout_masks(self.p, max(LEAST_MASK_VALUES, 4 << size.bit_length()), input.dtype)
        start = int(torch.randint(len(masks) - size, ()))
        return input * masks[start : start + size].view(input.shape)


@lru_cache(maxsize=4)
def _dropout_masks(dropped: float, count: int, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(count, generator=torch.Generator().manual_seed(0)) >= dropped
    return kept.to(dtype) / (1 - dropped)


def hidden_layers(n_inputs: int, sizes: Sequence[int], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise([n_inputs, *sizes]):
        layers += [glorot_linear(before, after), nn.ReLU(inplace=True), Dropout(dropout)]
    return nn.Sequential(*layers)


def glorot_linear(n_inputs: int, n_outputs: int) -> Linear:
    """Starts as Keras' dense layers do, which the first paper used."""
    layer = Linear(n_inputs, n_outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer

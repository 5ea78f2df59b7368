"""Fully connected layers with rectifiers and dropout."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from asc.nn.linear import Linear

LEVELS = 1 << 16


class Dropout(nn.Dropout):
    """Draws four units' fates from each 64-bit random number. On a CPU torch's own costs as much as the layer."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        words = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: input.numel()].view(input.shape)
        # Integer arithmetic: comparisons that give booleans are not vectorised.
        lowest_kept = round(self.p * LEVELS) - LEVELS // 2
        kept = draws.clamp_(lowest_kept - 1, lowest_kept).sub_(lowest_kept - 1)
        return input * kept.to(input.dtype).mul_(1 / (1 - self.p))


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

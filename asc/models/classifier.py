"""What every classifier is."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from asc.errors import UserError
from asc.features.slices import Slices

CHUNK_ROWS = 2048


class Classifier(nn.Module):
    """Slices -> log-probabilities. Whatever is fitted, scalers included, is a parameter or a buffer.

    `arguments` are the constructor's keyword arguments, as primitives. With the weights they rebuild the classifier.
    `forward` takes rows of `(2 * context + 1) * features` values: a slice among its neighbours.
    """

    kind: ClassVar[str]
    context: int = 0

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments

    def embed(self, rows: Tensor) -> Tensor:
        """The learned features of each row, (rows, size)."""
        raise UserError(f"A '{self.kind}' model learns no features. Embed with an NMF or a bottleneck model.")

    def log_probabilities(self, slices: Slices) -> Tensor:
        """(slices, classes)."""
        return map_slices(self, slices, self.context)


@torch.no_grad()
def map_slices(function: Callable[[Tensor], Tensor], slices: Slices, context: int = 0) -> Tensor:
    """Apply a function of rows to all slices, a chunk at a time, so that only its result is held whole."""
    result = None
    for start in range(0, len(slices), CHUNK_ROWS):
        part = function(slices.rows(torch.arange(start, min(start + CHUNK_ROWS, len(slices))), context))
        if result is None:
            result = part.new_empty(len(slices), *part.shape[1:])
        result[start : start + CHUNK_ROWS] = part
    assert result is not None
    return result

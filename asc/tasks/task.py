"""What every task answers for."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor

from asc.data.recording import Recording
from asc.windows import Window

if TYPE_CHECKING:
    from torchmetrics import Metric


class Decision(NamedTuple):
    """On a recording, or on a block of one."""

    onset: float
    offset: float
    predicted: int  # a class's number
    log_probabilities: np.ndarray  # (classes,)


class Task(Protocol):
    """The targets, the loss, the activation, how slices become a decision, and the metrics. See `Classification`."""

    name: str  # as in `task=...`, and in model files

    def targets(self, recordings: Sequence[Recording], classes: list[str]) -> Tensor:
        """(recordings, ...) what their slices should be classified as."""

    def weights(self, targets: Tensor, counts: Tensor) -> Tensor:
        """(recordings,) the weight of each one's slices in training, given their counts. The mean slice has 1."""

    def activation(self, scores: Tensor) -> Tensor:
        """A classifier's (..., classes) scores -> log-probabilities."""

    def losses(self, log_probabilities: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """(rows,) the loss of each. `smoothing` is the share of a target that is spread over all classes."""

    def accuracy(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        """Of a training batch. It runs in every step, so it must be cheap."""

    def decide(
        self, windows: Iterable[Window], slice_seconds: float, block_seconds: float | None, vote: bool = True
    ) -> list[Decision]:
        """From one recording's (channels, slices, classes) scores to its decision, or to one for each block."""

    def metrics(self, n_classes: int, **options: Any) -> dict[str, "Metric"]:
        """For the validation loop. Each gets the `options`, then the predicted classes and their targets."""

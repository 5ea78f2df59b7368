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
    scores: np.ndarray  # (classes,) as the task's activation gives them


class Task(Protocol):
    """The targets, the loss, the activation, how slices become a decision, and the metrics. See `Classification`."""

    name: str  # as in `task=...`, and in model files
    is_exclusive: bool  # whether a moment has exactly one class
    is_timed: bool  # whether it decides on events, and not on whole recordings

    def check_learnable(self, recordings: Sequence[Recording]) -> None:
        """Refuse a training side that has nothing to tell apart."""

    def targets(self, recordings: Sequence[Recording], classes: list[str]) -> Tensor:
        """(recordings, ...) what their slices should be classified as."""

    def weights(self, targets: Tensor, counts: Tensor) -> Tensor:
        """(recordings,) the weight of each one's slices in training, given their counts. The mean slice has 1."""

    def activation(self, scores: Tensor) -> Tensor:
        """A classifier's (..., classes) scores -> those that are averaged and fused: log-probabilities, or log-odds."""

    def probabilities(self, scores: Tensor) -> Tensor:
        """Of (..., classes) averaged or fused scores."""

    def losses(self, scores: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """(rows,) the loss of each. `smoothing` is the share of a target that is spread over all classes."""

    def accuracy(self, scores: Tensor, targets: Tensor) -> Tensor:
        """Of a training batch. It runs in every step, so it must be cheap."""

    def decide(
        self, windows: Iterable[Window], slice_seconds: float, block_seconds: float | None, vote: bool = True
    ) -> list[Decision]:
        """From one recording's (channels, slices, classes) scores to its decision, or to one for each block."""

    def metrics(self, n_classes: int, **options: Any) -> dict[str, "Metric"]:
        """For the validation loop. Each gets the `options`, then what `predicted` gives and the targets."""

    def predicted(self, scores: Tensor, numbers: Tensor) -> Tensor:
        """What the metrics take, of decisions' (rows, classes) scores and their classes' numbers."""

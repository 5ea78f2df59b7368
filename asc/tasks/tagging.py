"""Any number of labels a clip."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from asc.data.recording import Recording
from asc.errors import UserError
from asc.tasks.averaging import mean_decisions
from asc.tasks.task import Decision
from asc.windows import Window

if TYPE_CHECKING:
    from torchmetrics import Metric


class Tagging:
    """A sigmoid for each class, trained by binary cross-entropy. A clip gets the mean of its slices' log-odds."""

    name, is_exclusive, is_timed = "tag", False, False

    def check_learnable(self, recordings: Sequence[Recording]) -> None:
        if len({tuple(recording.labels) for recording in recordings}) < 2:
            raise UserError(
                "All the training recordings have the same labels, so there is nothing to tell apart. Add some without "
                "them: in a background/ folder, or as rows with an empty label. Or try data.fold=all."
            )

    def targets(self, recordings: Sequence[Recording], classes: list[str]) -> Tensor:
        number, targets = (
            {name: index for index, name in enumerate(classes)},
            torch.zeros(len(recordings), len(classes), dtype=torch.uint8),
        )
        pairs = [(row, number[label]) for row, recording in enumerate(recordings) for label in recording.labels]
        targets[tuple(torch.tensor(pairs, dtype=torch.int64).view(-1, 2).T)] = 1
        return targets

    def weights(self, targets: Tensor, counts: Tensor) -> Tensor:
        """A recording counts for at most twice the median length."""
        counted = counts.double().clamp(max=2 * counts.median().item())
        return (counted / counts * (counts.sum() / counted.sum())).float()

    def activation(self, scores: Tensor) -> Tensor:
        return scores.to(torch.promote_types(scores.dtype, torch.float32))

    def probabilities(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def losses(self, scores: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        targets = targets.to(scores)
        targets = targets.lerp(targets.mean(), smoothing) if smoothing else targets
        return binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(-1)

    def accuracy(self, scores: Tensor, targets: Tensor) -> Tensor:
        """The share of rows that have all their classes right."""
        return ((scores > 0) == (targets.abs() > 0.5)).all(-1).float().mean()

    def decide(
        self, windows: Iterable[Window], slice_seconds: float, block_seconds: float | None, vote: bool = True
    ) -> list[Decision]:
        return mean_decisions(windows, slice_seconds, block_seconds, vote=False, normalised=lambda means: means)

    def metrics(self, n_classes: int, **options: Any) -> dict[str, "Metric"]:
        from torchmetrics.classification import BinaryF1Score  # slow to import

        return {"f1": BinaryF1Score(**options)}

    def predicted(self, scores: Tensor, numbers: Tensor) -> Tensor:
        return (scores > 0).long()

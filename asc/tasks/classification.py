"""One label a clip."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from asc.data.recording import Recording
from asc.errors import UserError
from asc.scores import log_softmax
from asc.tasks.averaging import mean_decisions
from asc.tasks.task import Decision
from asc.windows import Window

if TYPE_CHECKING:
    from torchmetrics import Metric


class Classification:
    """A softmax over the classes, trained by cross-entropy. A clip gets the mean of its slices' log-probabilities."""

    name, is_exclusive, is_timed = "classify", True, False

    def check_learnable(self, recordings: Sequence[Recording]) -> None:
        if len(trained := {recording.label for recording in recordings}) < 2:
            raise UserError(
                f"Training needs recordings of at least two classes, and this split has {len(trained)}"
                f"{''.join(f' ({label})' for label in trained)}. Add recordings, or try data.fold=all."
                + " To find one sound in long recordings, add task=detect."
                * any(each.offset for each in recordings)
            )

    def targets(self, recordings: Sequence[Recording], classes: list[str]) -> Tensor:
        number: dict[str | None, int] = {name: index for index, name in enumerate(classes)}
        return torch.tensor([number[recording.label] for recording in recordings])

    def weights(self, targets: Tensor, counts: Tensor) -> Tensor:
        """Classes weigh the same, and a recording counts for at most twice the median length in its class."""
        weights = torch.empty(len(targets), dtype=torch.float64)
        classes = targets.argsort(stable=True).split(targets.unique(return_counts=True)[1].tolist())
        for members in classes:
            own = counts[members].double()
            counted = own.clamp(max=2 * own.median().item())
            weights[members] = counted / counted.sum() / own
        return (weights * counts.sum() / len(classes)).float()

    def activation(self, scores: Tensor) -> Tensor:
        return scores.log_softmax(-1, dtype=torch.promote_types(scores.dtype, torch.float32))

    def probabilities(self, scores: Tensor) -> Tensor:
        return self.activation(scores).exp()

    def losses(self, scores: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        losses = torch.nn.functional.nll_loss(scores, targets, reduction="none")
        return losses.lerp(-scores.mean(1), smoothing) if smoothing else losses

    def accuracy(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores.argmax(1) == targets).float().mean()

    def decide(
        self, windows: Iterable[Window], slice_seconds: float, block_seconds: float | None, vote: bool = True
    ) -> list[Decision]:
        return mean_decisions(windows, slice_seconds, block_seconds, vote, log_softmax)

    def metrics(self, n_classes: int, **options: Any) -> dict[str, "Metric"]:
        from torchmetrics.classification import MulticlassAccuracy  # slow to import

        return {"accuracy": MulticlassAccuracy(n_classes, average="micro", **options)}

    def predicted(self, scores: Tensor, numbers: Tensor) -> Tensor:
        return numbers

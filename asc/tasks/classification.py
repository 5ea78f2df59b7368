"""One label a clip."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from asc.data.recording import Recording
from asc.features.spectral import count_slices
from asc.scores import log_softmax
from asc.tasks.task import Decision
from asc.windows import Window, audible

if TYPE_CHECKING:
    from torchmetrics import Metric


class Classification:
    """A softmax over the classes, trained by cross-entropy. A clip gets the mean of its slices' log-probabilities."""

    name = "classify"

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

    def losses(self, log_probabilities: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        losses = torch.nn.functional.nll_loss(log_probabilities, targets, reduction="none")
        return losses.lerp(-log_probabilities.mean(1), smoothing) if smoothing else losses

    def accuracy(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        return (log_probabilities.argmax(1) == targets).float().mean()

    def decide(
        self, windows: Iterable[Window], slice_seconds: float, block_seconds: float | None, vote: bool = True
    ) -> list[Decision]:
        if block_seconds is not None:
            return _decide_blocks(windows, slice_seconds, block_seconds, vote)
        means, weights, sounds, seconds = [], [], [], 0.0
        for window in windows:
            means.append(window.values.mean((0, 1), dtype=np.float64))
            weights.append(window.count_sounding(slice_seconds))
            sounds.append(window.sound._replace(spans=()))
            seconds += window.seconds
        mean = means[0] if len(means) == 1 else np.average(means, 0, np.multiply(weights, audible(sounds)))
        return [Decision(0.0, seconds, int(mean.argmax()), log_softmax(mean))]

    def metrics(self, n_classes: int, **options: Any) -> dict[str, "Metric"]:
        from torchmetrics.classification import MulticlassAccuracy  # slow to import

        return {"accuracy": MulticlassAccuracy(n_classes, average="micro", **options)}


def _decide_blocks(windows: Iterable[Window], slice_seconds: float, block_seconds: float, vote: bool) -> list[Decision]:
    """A slice belongs to the block that holds its centre, and a block that holds none is left out.

    With `vote` a block goes to the class that most of its slices choose, and a tie to the higher mean score.
    """
    parts, seconds = [], 0.0
    for window in windows:
        blocks = ((window.slice_onsets(slice_seconds) + slice_seconds / 2) / block_seconds).astype(int)
        votes = (window.values.argmax(2)[..., None] == np.arange(window.values.shape[2])).sum(0)
        parts.append(_sum_by_block(blocks, window.values.sum(0, dtype=np.float64), votes))
        seconds += window.seconds
    blocks, sums, votes = map(np.concatenate, zip(*parts, strict=True))
    blocks, sums, votes = _sum_by_block(blocks.clip(max=count_slices(seconds, block_seconds) - 1), sums, votes)
    means = log_softmax(sums / votes.sum(1, keepdims=True))
    eligible = np.where(votes == votes.max(1, keepdims=True), means, -np.inf) if vote else means
    onsets = (blocks * float(block_seconds)).tolist()
    return list(map(Decision, onsets, [*onsets[1:], seconds], eligible.argmax(1).tolist(), means))


def _sum_by_block(blocks: np.ndarray, sums: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, ...]:
    distinct, starts = np.unique(blocks, return_index=True)
    return distinct, np.add.reduceat(sums, starts), np.add.reduceat(votes, starts)

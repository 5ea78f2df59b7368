"""The validation loop, which scores whole clips as the test does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torchmetrics import MeanMetric, Metric

from asc.evaluation.scoring import score_slices
from asc.training.batches import ValidationBatch


class ValidatedModule(LightningModule):
    """Logs `val_loss` and the task's metrics, such as `val_accuracy`, for a `network` from rows to scores."""

    network: Any

    def validation_metrics(self, **options: Any) -> dict[str, Metric]:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        return data.task.metrics(len(data.classes), **options)

    def on_validation_epoch_start(self) -> None:
        options: dict[str, Any] = {"sync_on_compute": self.trainer.world_size > 1}  # a stage may run on one rank
        self.metrics = {"loss": MeanMetric("disable", **options), **self.validation_metrics(**options)}

    def validation_step(self, batch: ValidationBatch) -> None:
        if not len(batch.targets):  # there were fewer clips than ranks
            return
        scores, predicted, owners = zip(*self._decisions(batch), strict=True)
        targets = batch.targets[list(owners)]
        self.metrics["loss"].update(batch.data.task.losses(torch.from_numpy(np.array(scores)), targets))
        for name in self.metrics.keys() - {"loss"}:
            self.metrics[name].update(torch.tensor(predicted), targets)

    def on_validation_epoch_end(self) -> None:
        self.log_dict({f"val_{name}": metric.compute() for name, metric in self.metrics.items()}, logger=False)

    def _decisions(self, batch: ValidationBatch) -> Iterator[tuple[np.ndarray, int, int]]:
        """For each clip or block: its log-probabilities, its predicted class and its recording's number."""
        data, seconds = batch.data, batch.data.extractor.slice_seconds
        recordings = score_slices(
            lambda rows: data.task.activation(self.network(rows)), batch.slices, data.context, seconds
        )
        for number, windows in enumerate(recordings):
            for decision in data.task.decide(windows, seconds, data.decision_seconds):
                yield decision.log_probabilities, decision.predicted, number

"""The validation loop, which scores whole clips as the test does."""

from typing import Any

from lightning import LightningModule
from torchmetrics import MeanMetric, Metric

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
        scores, predicted, targets = batch.judged(self.network)
        self.metrics["loss"].update(batch.data.task.losses(scores, targets))
        for name in self.metrics.keys() - {"loss"}:
            self.metrics[name].update(batch.data.task.predicted(scores, predicted), targets.round().long())

    def on_validation_epoch_end(self) -> None:
        self.log_dict({f"val_{name}": metric.compute() for name, metric in self.metrics.items()}, logger=False)

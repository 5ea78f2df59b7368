"""The scores of one run's predictions."""

from typing import Any

import torch
from torchmetrics.functional.classification import multiclass_confusion_matrix

from asc.evaluation.predictions import Predictions


def confusion(predictions: Predictions) -> torch.Tensor:
    """Counts, (true class, predicted class)."""
    predicted, true = torch.tensor(predictions.predicted_numbers), torch.tensor(predictions.label_numbers)
    return multiclass_confusion_matrix(predicted, true, len(predictions.classes), ignore_index=-1)


def score(predictions: Predictions) -> dict[str, Any]:
    """Accuracies are fractions. `per_class` and the macro accuracy cover the classes that have test clips."""
    counts = confusion(predictions).double()
    per_class = {
        name: (counts[index, index] / total).item()
        for index, (name, total) in enumerate(zip(predictions.classes, counts.sum(1), strict=True))
        if total
    }
    return {
        "accuracy": (counts.trace() / counts.sum()).item(),
        "macro_accuracy": sum(per_class.values()) / len(per_class),
        "log_loss": predictions.log_loss,
        "n_test": int(counts.sum()),
        "per_class": per_class,
    }

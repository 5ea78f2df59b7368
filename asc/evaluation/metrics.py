"""The scores of a set of predictions."""

from typing import Any

import torch
from torchmetrics.functional.classification import multiclass_confusion_matrix

from asc.evaluation.predictions import Predictions


def class_numbers(predictions: Predictions) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Which clips have a label, and those clips' true and predicted class numbers."""
    number = {name: index for index, name in enumerate(predictions.classes)}
    true = torch.tensor([-1 if label is None else number[label] for label in predictions.labels])
    predicted = torch.tensor([number[name] for name in predictions.predicted])
    return true >= 0, true[true >= 0], predicted[true >= 0]


def confusion(predictions: Predictions) -> torch.Tensor:
    """Counts, (true class, predicted class)."""
    _, true, predicted = class_numbers(predictions)
    return multiclass_confusion_matrix(predicted, true, len(predictions.classes))


def score(predictions: Predictions) -> dict[str, Any]:
    """Accuracies are fractions. `per_class` and the macro accuracy cover the classes that have test clips."""
    labelled, true, _ = class_numbers(predictions)
    counts = confusion(predictions).double()
    per_class = {
        name: (counts[index, index] / total).item()
        for index, (name, total) in enumerate(zip(predictions.classes, counts.sum(1), strict=True))
        if total
    }
    return {
        "accuracy": (counts.trace() / len(true)).item(),
        "macro_accuracy": sum(per_class.values()) / len(per_class),
        "log_loss": torch.nn.functional.nll_loss(torch.tensor(predictions.log_probabilities)[labelled], true).item(),
        "n_test": len(true),
        "per_class": per_class,
    }

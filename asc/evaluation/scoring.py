"""A trained model's predictions on listed recordings."""

from collections.abc import Sequence

from asc.data.recording import Recording
from asc.evaluation.predictions import Predictions
from asc.features.slices import Slices
from asc.models.decisions import decide
from asc.models.saved import TrainedModel


def predict_recordings(
    model: TrainedModel, recordings: Sequence[Recording], slices: Slices, block_seconds: float | None
) -> tuple[Predictions, list[Recording]]:
    """The predictions, and the recording behind each. A block's id is its recording's, then `@` and its onset."""
    decisions = decide(model.classifier.log_probabilities(slices), slices, model.temperature, block_seconds)
    sources = [recordings[index] for index in decisions.recording.tolist()]
    ids = [
        source.id if block_seconds is None else f"{source.id}@{onset:.3f}"
        for source, onset in zip(sources, decisions.onset.tolist(), strict=True)
    ]
    predicted = [model.classes[index] for index in decisions.predicted.tolist()]
    labels = [source.label for source in sources]
    return Predictions(model.classes, ids, labels, predicted, decisions.log_probabilities.numpy()), sources

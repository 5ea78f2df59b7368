"""A trained model's predictions on listed recordings."""

from collections.abc import Sequence

from torch import Tensor

from asc.data.recording import Recording
from asc.errors import UserError
from asc.evaluation.predictions import Predictions, fuse
from asc.features.slices import Slices
from asc.models.decisions import decide
from asc.models.saved import TrainedModel


def predict_recordings(
    members: Sequence[tuple[TrainedModel, Slices]], recordings: Sequence[Recording], block_seconds: float | None
) -> tuple[Predictions, list[Recording], list[Predictions]]:
    """The predictions of one model or of a fusion, the recording behind each, and each member's own predictions.

    A block's id is its recording's, then `@` and its onset.
    """
    own, sources = zip(*(_predict(model, slices, recordings, block_seconds) for model, slices in members), strict=True)
    if any(each.ids != own[0].ids for each in own):
        raise UserError("The members' slices fill different blocks. Raise data.decision_seconds to the longest slice.")
    return own[0] if len(own) == 1 else fuse(own), sources[0], list(own)


def check_scores(model: TrainedModel, scores: Tensor) -> None:
    """No loss is computed after the last step of training, so only scores show that it diverged there."""
    if scores.isnan().any():
        raise UserError(f"The training of {model.name} diverged: its scores are not numbers. Lower its rate.")


def _predict(
    model: TrainedModel, slices: Slices, recordings: Sequence[Recording], block_seconds: float | None
) -> tuple[Predictions, list[Recording]]:
    scores = model.classifier.log_probabilities(slices).cpu()
    check_scores(model, scores)
    decisions = decide(scores, slices, model.temperature, block_seconds)
    sources = [recordings[index] for index in decisions.recording.tolist()]
    ids = [
        source.id if block_seconds is None else f"{source.id}@{onset:.3f}"
        for source, onset in zip(sources, decisions.onset.tolist(), strict=True)
    ]
    predicted = [model.classes[index] for index in decisions.predicted.tolist()]
    labels = [source.label for source in sources]
    return Predictions(model.classes, ids, labels, predicted, decisions.log_probabilities.numpy()), sources

"""A model's predictions on listed recordings, from their stored slices."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from asc.data.recording import Recording
from asc.errors import UserError
from asc.evaluation.predictions import Predictions, fuse
from asc.features.slices import Slices
from asc.models.member import Member
from asc.models.model import Model
from asc.windows import Window


def predict_recordings(
    model: Model, slices: Sequence[Slices], recordings: Sequence[Recording], block_seconds: float | None
) -> tuple[Predictions, list[Recording], list[Predictions]]:
    """Given each member's slices: the model's predictions, the recording behind each, and each member's own.

    A block's id is its recording's, then `@` and its onset.
    """
    own = []
    for member, its_slices in zip(model.members, slices, strict=True):
        ids, sources, predicted, scores = [], [], [], []
        function = partial(model.score_rows, member)
        scored = score_slices(function, its_slices, member.classifier.context, member.slice_seconds)
        for recording, windows in zip(recordings, scored, strict=True):
            for decision in model.task.decide(windows, member.slice_seconds, block_seconds):
                ids.append(block_id(recording, decision.onset, block_seconds))
                sources.append(recording)
                predicted.append(model.classes[decision.predicted])
                scores.append(decision.scores)
        own.append(Predictions(model.classes, ids, [each.label for each in sources], predicted, np.array(scores)))
        check_scores(member, own[-1].log_probabilities)
    check_same_blocks([each.ids for each in own])
    return own[0] if model.weights == [1] else fuse(own, model.weights), sources, own


def block_id(recording: Recording, onset: float, block_seconds: float | None) -> str:
    return recording.id if block_seconds is None else f"{recording.id}@{onset:.3f}"


def check_same_blocks(blocks: Sequence[object]) -> None:
    """Given what stands for each member's."""
    if any(each != blocks[0] for each in blocks):
        raise UserError("The members' slices fill different blocks. Raise data.decision_seconds to the longest slice.")


@torch.no_grad()
def score_slices(
    function: Callable[[Tensor], Tensor], slices: Slices, context: int, slice_seconds: float
) -> Iterator[list[Window]]:
    """Each recording's windows with the function's results, as the window loop would give them."""
    for batch in slices.batches():
        part = slices.between(batch.start, batch.stop)
        yield from part.windows(part.map(function, context).cpu().contiguous(), slice_seconds)


def check_scores(member: Member, scores: Tensor | np.ndarray) -> None:
    """No loss is computed after the last step of training, so only scores show that it diverged there."""
    if torch.as_tensor(scores).isnan().any():
        raise UserError(f"The training of {member.name} diverged: its scores are not numbers. Lower its rate.")

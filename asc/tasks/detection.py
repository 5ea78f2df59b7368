"""Timed events, which may overlap."""

from collections.abc import Sequence

import torch
from torch import Tensor

from asc.data.recording import Recording, has_times
from asc.errors import UserError
from asc.tasks.tagging import Tagging

SOMEWHERE = -1.0  # the target of a clip's slices, where its label has no times


class Detection(Tagging):
    """Tagging of each slice. A target is the share of the slice that its class covers. `events.py` makes the events."""

    name, is_timed = "detect", True

    def check_learnable(self, recordings: Sequence[Recording]) -> None:
        if not any(recording.stretches for recording in recordings):
            raise UserError("The training recordings hold no event. Annotate some, or try data.fold=all.")
        if not has_times(recordings):
            super().check_learnable(recordings)

    def losses(self, scores: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """Rows as in tagging, or whole scenes of (scenes, slices, classes), whose targets may be SOMEWHERE.

        Such slices are judged together, by the mean of their probabilities, each weighted by itself: the linear softmax
        of Wang et al. (2019). A few sure slices satisfy it, so the others are free to say that the class is absent.
        """
        if scores.ndim == 2:
            return super().losses(scores, targets)
        is_open = targets == SOMEWHERE
        known = super().losses(scores.masked_fill(is_open, -torch.inf).clamp(min=-1e4), targets.clamp(min=0)).mean(1)
        chances = scores.sigmoid() * is_open + 1e-6
        pooled = chances.square().sum(1) / chances.sum(1)
        return known - (pooled.log() * is_open.float().mean(1)).sum(1)

"""Streams recordings through a detector, and keeps only their events."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asc.errors import UserError
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.inference.thresholds import Thresholds, rules_with
from asc.models.model import Model
from asc.tasks.events import Event, ended, find_events
from asc.windows import Window


class Detected(NamedTuple):
    """What was found in one recording."""

    name: str  # its path, or which array it was
    seconds: float
    events: list[Event]  # by onset


def scored_windows(model: Model, sources: Sequence[Source]) -> Iterator[Iterator[Window]]:
    """Each recording's consecutive windows of (1, slices, classes) log-odds."""
    extractor = model.members[0].extractor
    return (extractor.trimmed(own, model.slice_seconds) for own in stream_windows(model, model.score_windows, sources))


def detect_each(
    model: Model, sources: Sequence[Source], threshold: Thresholds = None
) -> Iterator[Detected | UserError]:
    """A bad recording's error stands in its place."""
    if not model.task.is_timed:
        other = "asc segment" if model.task.is_exclusive else "asc predict"
        raise UserError(f"This model was trained with task={model.task.name}. Train with task=detect, or use {other}.")
    rules = rules_with(model, threshold)

    def detected(source: Source, windows: Iterable[Window]) -> Detected | UserError:
        seconds = 0.0

        def scores() -> Iterator[np.ndarray]:
            nonlocal seconds
            for window in windows:
                seconds = window.onset + window.seconds
                yield window.values[0]

        try:
            events = list(find_events(scores(), model.slice_seconds, rules, model.classes))
        except UserError as error:
            return error
        return Detected(source.name, seconds, ended(events, seconds))

    return (detected(source, windows) for windows, source in zip(scored_windows(model, sources), sources, strict=True))

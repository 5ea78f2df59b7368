"""What is explained: a recording's class, one of its tags, or one of its events."""

from typing import Any, NamedTuple

import numpy as np

from asc.errors import UserError, check_choice, check_range
from asc.inference.detect.detection import detect_each, scored_windows
from asc.inference.predict import Prediction, predict_each
from asc.inference.sources import Source
from asc.inference.tag import Tags, tag_each
from asc.models.model import Model
from asc.windows import Window


class Subject(NamedTuple):
    prediction: Prediction | Tags  # of a detector: its mean log-odds over the event
    label: str
    score: float


def subject_of(model: Model, source: Source, label: str | None, at: float | None) -> Subject:
    if label is not None:
        check_choice("label", label, model.classes)
    if at is not None:
        check_range("at", at, 0, 1e9)
        if not model.task.is_timed:
            raise UserError("A time picks one of a detector's events, and this model is no detector. Leave it out.")
    if model.task.is_exclusive:
        prediction = _good(*predict_each(model, [source], closed=True))
        label, scores = prediction.label if label is None else label, prediction.log_probabilities
        return Subject(prediction, label, float(scores[model.classes.index(label)] - scores.mean()))
    tags = _event(model, source, label, at) if model.task.is_timed else _good(*tag_each(model, [source]))
    label = label or next(iter(tags.labels or tags.probabilities))
    return Subject(tags, label, float(tags.log_odds[model.classes.index(label)]))


def within(window: Window, slice_seconds: float, onset: float, offset: float) -> np.ndarray:
    """Which of its slices start in this stretch."""
    starts = window.slice_onsets(slice_seconds) + 1e-8  # events' times are rounded
    return (onset <= starts) & (starts < offset)


def _event(model: Model, source: Source, label: str | None, at: float | None) -> Tags:
    events = [
        event
        for event in _good(*detect_each(model, [source])).events
        if label in (None, event.label) and (at is None or event.onset - 1e-3 <= at <= event.offset)
    ]
    if not events:
        what = f"{'event' if label is None else repr(label)}{'' if at is None else f' at {at:g} s'}"
        raise UserError(f"The model finds no {what} in {source.name}. asc detect lists the events that it finds.")
    onset, offset, label, _ = max(events, key=lambda event: event.probability)
    scores = []
    for window in next(windows := scored_windows(model, [source])):
        if window.onset >= offset:
            break
        scores.append(window.values[0, within(window, model.slice_seconds, onset, offset)])
    del windows
    return Tags(source.path, onset, offset, [label], model.classes, np.concatenate(scores).mean(0, dtype=np.float64))


def _good(result: Any) -> Any:
    if isinstance(result, UserError):
        raise result
    return result

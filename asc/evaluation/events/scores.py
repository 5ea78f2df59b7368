"""A tagger's or a detector's results on listed recordings: its tables, and what metrics.json holds."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from asc.data.recording import Recording
from asc.evaluation.events.matching import EventCounts, Tolerance, f1_of, mean_over_classes, ranges, segments_of
from asc.evaluation.events.ranking import psds, ranking_scores
from asc.evaluation.events.timeline import Timeline, Track, tracks_of
from asc.evaluation.scoring import block_id, check_same_blocks, check_scores, score_slices
from asc.features.slices import Slices
from asc.iterables import index_by
from asc.models.model import Model
from asc.scores import fuse_scores
from asc.tasks import TAG
from asc.tasks.events import probability_of, reach_of


class Results(NamedTuple):
    file_name: str
    rows: list[Sequence[object]]  # with a header
    metrics: dict[str, Any] | None  # None if the recordings have no labels


class Tagged(NamedTuple):
    """A row for each clip, or for each block."""

    ids: list[str]
    recordings: list[Recording]
    scores: np.ndarray  # (rows, classes) log-odds


def tag_recordings(
    model: Model, slices: Sequence[Slices], recordings: Sequence[Recording], block_seconds: float | None
) -> Tagged:
    """Given each member's slices."""
    scores = []
    for member, own in zip(model.members, slices, strict=True):
        scored = score_slices(partial(model.score_rows, member), own, member.classifier.context, member.slice_seconds)
        decided = [
            (recording, decision)
            for recording, windows in zip(recordings, scored, strict=True)
            for decision in model.task.decide(windows, member.slice_seconds, block_seconds)
        ]
        scores.append(np.array([decision.scores for _, decision in decided]))
        check_scores(member, scores[-1])
    check_same_blocks(list(map(len, scores)))
    ids = [block_id(each, decision.onset, block_seconds) for each, decision in decided]
    return Tagged(ids, [each for each, _ in decided], fuse_scores(scores, model.weights))


def tagging_results(model: Model, tagged: Tagged) -> Results:
    found = tagged.scores >= [rule.threshold for rule in model.rules]
    rows: list[Sequence[object]] = [["id", "labels", "predicted", *model.classes]]
    for name, recording, own, chances in zip(*tagged[:2], found, probability_of(tagged.scores).round(6), strict=True):
        predicted = (model.classes[number] for number in np.flatnonzero(own))
        rows.append([name, "|".join(recording.labels), "|".join(predicted), *chances.tolist()])
    if all(each.label is None for each in tagged.recordings):
        return Results("tags.csv", rows, None)
    true = TAG.targets(tagged.recordings, model.classes).bool().numpy()
    return Results("tags.csv", rows, clip_scores(tagged.scores, found, true, model.classes))


def clip_scores(scores: np.ndarray, found: np.ndarray, true: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """From (clips, classes) log-odds, decisions and labels. Means are over the classes that some clip has."""
    counts = np.array([(found & true).sum(0), true.sum(0), found.sum(0)]).T
    per_class = {
        name: {
            "f1": f1_of(hits, n_true, n_found),
            "precision": hits / n_found if n_found else None,
            "recall": hits / n_true if n_true else None,
            "n_true": n_true,
            "n_found": n_found,
            **ranking_scores(scores[:, number], true[:, number]),
        }
        for number, (name, (hits, n_true, n_found)) in enumerate(zip(classes, counts.tolist(), strict=True))
    }
    means = {key: mean_over_classes(per_class, key) for key in ("f1", "average_precision")}
    return {**means, "micro_f1": f1_of(*counts.sum(0).tolist()), "n_test": len(true), "per_class": per_class}


def detection_results(model: Model, recordings: Sequence[Recording], tolerance: Tolerance, by_clip: bool) -> Results:
    """`by_clip` is for labels without times: it asks only whether each class was found in a recording."""
    tracks, classes = tracks_of(model, recordings), model.classes
    found = [track.events(model.rules, classes) for track in tracks]
    rows: list[Sequence[object]] = [["path", "onset", "offset", "label", "probability"]]
    for recording, events in zip(recordings, found, strict=True):
        for onset, offset, label, probability in events:
            times = (round(recording.onset + each, 6) for each in (onset, offset))
            rows.append([str(recording.path), *times, label, round(probability, 6)])
    reaches = [reach_of(rule, model.slice_seconds) for rule in model.rules]
    tracks = [track.smoothed(reaches) for track in tracks]
    if by_clip or not any(track.is_timed for track in tracks):
        labels = np.array([[name in {event.label for event in own} for name in classes] for own in found])
        true, peaks = TAG.targets(recordings, classes).bool().numpy(), [track.scores.max(0) for track in tracks]
        return Results("events.csv", rows, clip_scores(np.array(peaks), labels, true, classes))
    counts = EventCounts(classes, tolerance)
    for track, events in zip(tracks, found, strict=True):
        if track.is_timed:
            counts.add(track.true, events, track.seconds)
    return Results("events.csv", rows, with_rankings(counts, [track for track in tracks if track.is_timed]))


def with_rankings(counts: EventCounts, tracks: Sequence[Track]) -> dict[str, Any]:
    metrics = counts.scores()
    segments = [_segments(track, counts.classes, counts.tolerance.segment) for track in tracks]
    scores, true = map(np.concatenate, zip(*segments, strict=True))
    for number, name in enumerate(counts.classes):
        metrics["per_class"][name] |= ranking_scores(scores[:, number], true[:, number])
    return {
        "average_precision": mean_over_classes(metrics["per_class"], "average_precision"),
        "psds": psds(list(Timeline.of_each(tracks, counts.classes)), counts.seconds),
        "n_test": len(tracks),
        **metrics,
    }


def _segments(track: Track, classes: Sequence[str], seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """(segments, classes) twice: the highest score of the slices that each touches, and whether the class is in it."""
    edges = (
        np.arange(max(1, int(np.ceil(round(track.seconds / seconds, 6)))) + 1) * seconds / track.slice_seconds
    ).round(6)
    firsts = edges[:-1].astype(int).clip(max=len(track.scores) - 1)
    stops = np.ceil(edges[1:]).astype(int).clip(max=len(track.scores))
    lengths = stops - firsts
    scores = np.maximum.reduceat(track.scores[ranges(firsts, stops)], lengths.cumsum() - lengths)
    true = np.zeros(scores.shape, bool)
    for label, own in index_by(track.true, lambda event: event[2]).items():
        touched = segments_of(np.array([event[:2] for event in own]), seconds)
        true[touched[touched < len(true)], classes.index(label)] = True
    return scores, true

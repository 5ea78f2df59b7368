"""From the scores of each step to labelled stretches: a class, `unknown` or `silence`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch

from asc.data.labels.annotation import SILENCE, UNKNOWN
from asc.inference.segment.settings import Segment, SegmentSettings
from asc.inference.segment.viterbi import streamed_segments

LOOKAHEAD_SECONDS = 120
LEAST_SCORE = -100.0  # keeps any model's certainty below that of the level meter


def smooth(
    steps: Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]],
    step: float,
    classes: list[str],
    settings: SegmentSettings,
) -> list[Segment]:
    """Label blocks of (steps, classes + 1) log-probabilities, (steps,) marks of silence and (steps,) penalties."""
    cost, least = settings.smoothing / step, max(1, int(np.ceil(settings.min_duration / step - 1e-9)))
    blocks = (
        (_with_silence(scores, silent, cost, least), cost * penalties, _of_sound(scores, silent))
        for scores, silent, penalties in steps
    )
    best = streamed_segments(blocks, least, round(LOOKAHEAD_SECONDS / step))
    segments: list[Segment] = []
    shares: defaultdict[str, float] = defaultdict(
        float
    )  # the seconds for which each class is the nearest, in the last segment
    for chosen, alike in groupby(best, key=lambda each: each[2]):
        starts, stops, _, sums = zip(*alike, strict=True)
        onset, offset, total = round(starts[0] * step, 9), round(stops[-1] * step, 9), np.sum(sums, axis=0)
        label, probability, nearest = _answer(chosen, total, classes, 0 if settings.closed else settings.threshold)
        seconds = offset - onset
        if segments and segments[-1].label == label:
            before = segments.pop()
            weights = [before.offset - before.onset, seconds]
            onset, probability = before.onset, float(np.average([before.probability, probability], weights=weights))
        else:
            shares.clear()
        shares[nearest] += seconds
        segments.append(Segment.of(onset, offset, label, probability, max(shares, key=shares.__getitem__)))
    return segments


def _answer(chosen: int, total: np.ndarray, classes: list[str], threshold: float) -> tuple[str, float, str]:
    """The label, its probability and the nearest class, from a stretch's sum of `_of_sound`."""
    if chosen > len(classes) or not total[-1]:
        return SILENCE, 1.0, ""
    probabilities = torch.from_numpy(total[: len(classes)] / total[-1]).softmax(0)
    nearest = chosen if chosen < len(classes) else int(probabilities.argmax())
    probability = probabilities[nearest].item()
    return (
        classes[nearest] if chosen == nearest and probability >= threshold else UNKNOWN,
        probability,
        classes[nearest],
    )


def _with_silence(scores: np.ndarray, silent: np.ndarray, cost: float, least: int) -> np.ndarray:
    """The scores, with silence as a last class.

    Any silence that is long enough pays for its two changes of label. Calling sound silence costs more than
    lengthening that sound to the minimum, so no short event is lost.
    """
    bonus = 2 * cost - LEAST_SCORE
    sound = np.where(silent[:, None], 0, scores.clip(min=LEAST_SCORE))
    return np.column_stack([sound, np.where(silent, bonus, -4 * least * bonus)])


def _of_sound(scores: np.ndarray, silent: np.ndarray) -> np.ndarray:
    """What a segment's probability is summed from: the scores and a count of the steps that are not silent."""
    return np.where(silent[:, None], 0, np.column_stack([scores, np.ones(len(scores))]))

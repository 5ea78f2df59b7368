"""The timeline of a recording of any length.

Windows as long as a training clip overlap by half, and each is normalised alone. Every slice's own log-probabilities
are laid on a fine grid of steps and averaged over the windows and members that cover it. Smoothing picks the labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median
from typing import Any

import numpy as np
import torch

from asc.audio import Stream
from asc.features.extractor import WHOLE_UP_TO_SECONDS, WINDOW_SECONDS
from asc.inference.segment.change_points import band_powers, reach, relative_penalties
from asc.inference.segment.settings import Segment, SegmentSettings
from asc.inference.segment.smoothing import LEAST_SCORE, smooth
from asc.inference.sources import Source
from asc.inference.streaming import stream_windows
from asc.models.model import Model
from asc.windows import Audio, AudioBatch, Sound

LONGEST_STEP = 0.05  # seconds
REMOTENESS_WEIGHT = 15  # in log-probability, for a distance of twice the limit


@dataclass(frozen=True)
class Grid:
    step: float  # seconds
    hop: int  # steps between windows, which are two hops long

    @classmethod
    def of(cls, model: Model) -> "Grid":
        step = max(min(LONGEST_STEP, model.slice_seconds), model.members[0].extractor.frame_seconds or 0)
        clip = median(member.clip_seconds for member in model.members)
        window = clip if clip <= WHOLE_UP_TO_SECONDS else WINDOW_SECONDS
        window = max(window, *(member.slice_seconds for member in model.members))
        return cls(step, max(1, round(window / 2 / step)))

    def cut(self, stream: Stream) -> Iterator[Audio]:
        windows = stream.overlapping(2 * self.hop * self.step, self.hop * self.step)
        return (Audio(*each, stream.rate) for each in windows)


def segment(model: Model, source: Source, settings: SegmentSettings) -> list[Segment]:
    grid = Grid.of(model)
    is_spectrogram = model.members[0].extractor.frame_seconds is not None
    seconds = 0.0

    def on_the_grid(batches: Sequence[AudioBatch]) -> Iterator[Iterator[tuple[Any, Sound]]]:
        """Each window's (steps, classes + 1) log-probabilities, the last for `unknown`, and its `band_powers`."""
        for (samples, rate), scored in zip(batches, model.score_batches(batches, settings.closed), strict=True):
            powers = [band_powers(window, rate, grid.step, is_spectrogram) for window in samples]
            centres = (np.arange(len(powers[0])) + 0.5) * grid.step
            index = (centres / model.slice_seconds).astype(int).clip(max=scored.scores.shape[2] - 1)
            scores = _with_unknown(model.task.activation(scored.scores.mean(1)), scored.remoteness)
            yield zip(zip(scores.numpy()[:, index], powers, strict=True), scored.sounds, strict=True)

    def windows() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        nonlocal seconds
        for onset, length, values, _ in chain.from_iterable(stream_windows(model, on_the_grid, [source], grid.cut)):
            seconds = onset + length
            yield values

    # A spectrogram's scale is unknown, so only its zeros are silence.
    silence_db = model.silence_db if settings.silence_db is None else settings.silence_db
    floor = -1 if settings.closed else 0 if is_spectrogram else 10 ** (silence_db / 10)
    blocks = _with_transition_penalties(_averaged(windows(), grid.hop), grid.step)
    steps = ((scores, powers[:, 0] <= floor, penalties) for scores, powers, penalties in blocks)
    found = smooth(steps, grid.step, model.classes, settings)
    return [*found[:-1], Segment.of(found[-1].onset, seconds, *found[-1][2:], found[-1].nearest)]


def _with_unknown(scores: torch.Tensor, remoteness: torch.Tensor) -> torch.Tensor:
    """`unknown` scores as a window's likeliest class does: more where the window is remote, and less elsewhere."""
    likeliest = scores.mean(1, keepdim=True).argmax(2, keepdim=True).expand(-1, scores.shape[1], 1)
    lead = torch.where(remoteness > 0, REMOTENESS_WEIGHT * (remoteness - 1), -torch.inf)[:, None, None]
    return torch.cat([scores, (scores.gather(2, likeliest) + lead).clamp(max=-LEAST_SCORE / 4)], dim=2)


def _averaged(windows: Iterator[tuple[np.ndarray, np.ndarray]], hop: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each step once, with the mean score of the two windows that cover it."""
    scores, powers = next(windows)
    for following, following_powers in windows:
        yield scores[:hop], powers[:hop]
        shared = min(len(scores) - hop, len(following))
        following[:shared] = (following[:shared] + scores[hop : hop + shared]) / 2
        scores, powers = following, following_powers
    yield scores, powers


def _with_transition_penalties(
    blocks: Iterator[tuple[np.ndarray, np.ndarray]], step: float
) -> Iterator[tuple[np.ndarray, ...]]:
    """The same steps in larger blocks, with the relative penalty for a change of label before each."""
    margin = reach(step)
    held: list[tuple[np.ndarray, np.ndarray]] = []
    size, first = 0, 0
    for block in chain(blocks, [None]):
        if block is not None:
            held.append(block)
            if (size := size + len(block[0])) < 16 * margin:
                continue
        scores, powers = map(np.concatenate, zip(*held, strict=True))
        own = slice(first, None if block is None else -margin)
        yield scores[own], powers[own], relative_penalties(powers[:, 1:], step)[own]
        held, size, first = [(scores[-2 * margin :], powers[-2 * margin :])], 2 * margin, margin

"""Finds the silence in a window, and lays the slices of what is left back on the window's own time."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from asc.windows import Sound

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.0  # seconds
RHYTHM_PAUSES = 3  # this many pauses are a rhythm, which belongs to the sound
HISS_FRAMES = 50
HISS_RANGE = 6  # 8 dB, from the weakest of them to the strongest
HUM_FRAMES, HUM_RANGE = 10, 1.15  # the power of 50 or 60 Hz swings from frame to frame, and is even over 50 ms


def runs_of(marks: np.ndarray) -> np.ndarray:
    """(runs, 2) the start and the stop of each run of marks."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)


def sounding_runs(
    quiet: np.ndarray, faults: np.ndarray, frame_seconds: float, kept_pause: float = SHORTEST_PAUSE
) -> np.ndarray:
    """(frames,) marks -> (runs, 2) the frames to keep. Some frame must have neither mark.

    Faults go, and so do quiet frames at the ends. A pause of `kept_pause` or more is cut down to the third longest
    pause, and to a second. So a gap or two close up, while a clock keeps its beat.
    """
    frames = np.flatnonzero(~faults)
    starts, stops = runs_of(~quiet[frames]).T
    pauses, shortest = starts[1:] - stops[:-1], round(kept_pause / frame_seconds)
    usual = np.sort(pauses)[-RHYTHM_PAUSES] if len(pauses) >= RHYTHM_PAUSES else 0
    allowed = min(usual, round(LONGEST_PAUSE / frame_seconds)) if usual >= shortest else 0
    kept = np.zeros(len(quiet), bool)
    kept[frames[starts[0] : stops[-1]]] = True
    for pause in np.flatnonzero(pauses >= shortest):
        kept[frames[stops[pause] + allowed : starts[pause + 1]]] = False
    return runs_of(kept)


def dropouts(quiet: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Marks the pauses that are digital silence from end to end. A natural one starts as the sound fades."""
    marks = np.zeros(len(quiet), bool)
    if empty.any():
        for start, stop in runs_of(quiet):
            marks[start:stop] = empty[start:stop].sum() >= max(1, stop - start - 2)
    return marks


def hiss(powers: np.ndarray, loudest: float) -> np.ndarray:
    """Marks the stretches whose power is steady, and below `loudest`."""
    if np.count_nonzero(powers < loudest) < HISS_FRAMES:
        return np.zeros(len(powers), bool)
    smoothed = np.convolve(powers, np.ones(HUM_FRAMES) / HUM_FRAMES, "valid")
    steady = _even(powers, HISS_FRAMES, HISS_RANGE, loudest) | _even(
        smoothed, HISS_FRAMES - HUM_FRAMES + 1, HUM_RANGE, loudest
    )
    return np.convolve(steady, np.ones(HISS_FRAMES)) > 0


def is_steady(powers: np.ndarray) -> bool:
    """Judged on the first second, to spare time, and on the whole by its loudest frames."""
    start = powers[: 4 * HISS_FRAMES]
    return bool(len(start) and hiss(start, np.inf).mean() > 0.8 and np.quantile(powers, 0.99) < 2 * start.max())


def _even(powers: np.ndarray, count: int, spread: float, loudest: float) -> np.ndarray:
    stretches = sliding_window_view(powers, count).T
    return stretches.max(0) < np.minimum(loudest, spread * stretches.min(0))


def spread(values: Tensor, sound: Sound, slice_seconds: float, count: int) -> tuple[Tensor, Tensor]:
    """(channels, slices, size) of the sound alone -> their sums in each of the window's `count` slices.

    Also (count,): how many of the sound's slices each one holds. It is 0 in silence.
    """
    if not sound.spans:
        return values, values.new_ones(count)
    spans = np.array(sound.spans)
    heard = np.append(0, np.diff(spans).cumsum())
    edges = np.interp(np.append(np.arange(count) * slice_seconds, np.inf), spans.ravel(), heard.repeat(2)[1:-1])
    n_slices = values.shape[1]
    places = np.interp(edges, np.append(np.arange(n_slices) * slice_seconds, heard[-1]), np.arange(n_slices + 1))
    before = torch.from_numpy(places.astype(int).clip(max=n_slices - 1))
    rest = (before + 1 - torch.from_numpy(places)).to(values.device)
    totals = values.cumsum(1, dtype=torch.float64)[:, before] - rest[:, None] * values[:, before]
    return totals.diff(dim=1).to(values.dtype), torch.from_numpy(np.diff(places)).to(values)


def filled(sums: Tensor, amounts: Tensor) -> Tensor:
    """What `spread` gave, with the sound's mean in place of silence. The mean over the slices is then the sound's."""
    if (amounts == 1).all():
        return sums
    amounts = amounts[..., None, :, None]
    return sums + (1 - amounts) * (sums.sum(-2, keepdim=True) / amounts.sum(-2, keepdim=True))


def cut_out(samples: Tensor, spans: Sequence[Sequence[int]]) -> Tensor:
    return torch.cat([samples[..., start:stop] for start, stop in spans], dim=-1)

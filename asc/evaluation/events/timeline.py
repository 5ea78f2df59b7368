"""A detector's scores beside the true events, and many recordings of them laid end to end."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from asc.audio import open_audio
from asc.data.labels.annotation import Stretch
from asc.data.recording import Recording
from asc.errors import UserError, listing
from asc.models.model import Model
from asc.progress import Progress
from asc.tasks.events import Event, Rule, Runs, ended, find_events, smoothed
from asc.threads import parallel_map
from asc.windows import Audio, map_windows

SPACER = 32  # slices between two recordings: no event is joined across them


class Track(NamedTuple):
    """One recording. Times count from its start."""

    scores: np.ndarray  # (slices, classes) log-odds
    slice_seconds: float
    seconds: float
    true: Sequence[Stretch]

    @property
    def is_timed(self) -> bool:
        return all(offset < math.inf for _, offset, _ in self.true)

    def events(self, rules: Sequence[Rule], classes: Sequence[str]) -> list[Event]:
        return ended(find_events([self.scores], self.slice_seconds, rules, classes), self.seconds)

    def smoothed(self, reaches: Sequence[int]) -> "Track":
        return self._replace(scores=np.concatenate(list(smoothed([self.scores], reaches))).astype(np.float32))


class Timeline(NamedTuple):
    """One class, through several recordings."""

    scores: np.ndarray  # (slices,)
    true: np.ndarray  # (events, 2) seconds
    slice_seconds: float

    @classmethod
    def of_each(cls, tracks: Sequence[Track], classes: Sequence[str]) -> Iterator["Timeline"]:
        step, spacer = tracks[0].slice_seconds, np.full((SPACER, len(classes)), -np.inf, np.float32)
        scores = np.concatenate([part for track in tracks for part in (track.scores, spacer)])
        true: dict[str, list[tuple[float, float]]] = {name: [] for name in classes}
        first = 0
        for track in tracks:
            for onset, offset, label in track.true:
                true[label].append((first * step + onset, first * step + offset))
            first += len(track.scores) + SPACER
        for number, name in enumerate(classes):
            yield cls(np.ascontiguousarray(scores[:, number]), np.reshape(sorted(true[name]), (-1, 2)), step)

    def times_of(self, runs: Runs) -> np.ndarray:
        return np.column_stack([runs.starts, runs.stops]) * self.slice_seconds


def tracks_of(model: Model, recordings: Sequence[Recording]) -> list[Track]:
    """The recordings take the way that those of `asc detect` take. One error names every unusable file."""
    extractor = model.members[0].extractor

    def read(recording: Recording) -> Iterator[Audio]:
        yield from extractor.cut(extractor.mixed(open_audio(recording.path, recording.onset, recording.offset)))

    tracks, faults = [], set()
    with parallel_map() as map_, Progress("Detecting", len(recordings), "file") as bar:
        scored = map_windows(torch.no_grad()(model.score_windows), map(read, recordings), map_)
        for recording, windows in zip(recordings, scored, strict=True):
            try:
                own = list(extractor.trimmed(windows, model.slice_seconds))
            except UserError as error:
                faults.add(str(error))
                continue
            true = [
                (max(0, on - recording.onset), off - recording.onset, label) for on, off, label in recording.stretches
            ]
            scores = np.concatenate([window.values[0] for window in own])
            tracks.append(Track(scores, model.slice_seconds, own[-1].onset + own[-1].seconds, true))
            bar.update()
    if faults:
        raise UserError(f"These recordings cannot be used. Repair or remove them:{listing(sorted(faults))}")
    return tracks

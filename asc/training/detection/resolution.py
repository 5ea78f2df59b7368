"""A detector's resolution in time and its band of frequencies, which follow the annotated events."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from asc.data.labels.annotation import Stretch
from asc.data.recording import Recording
from asc.errors import UserError
from asc.features.cleaning import Cleaning
from asc.features.extractor import Extractor
from asc.features.frames import Frames
from asc.features.front_end import FrontEnd
from asc.iterables import index_by
from asc.training.job import Job
from asc.training.survey import survey
from asc.windows import Overlap

COARSEST, FINEST = 0.16, 0.01  # seconds a slice. The latter holds once the sound is slowed down
WINDOW_SLICES, MARGIN_SLICES = 64, 4
USUAL_TOP = 16_000  # Hz
RATE_STEP = 800  # Hz: at a multiple of this, every slice is a whole number of hops
HEADROOM = 1.25  # over the highest sound
ENOUGH_EVENTS, ENOUGH_GAPS = 5, 10  # for a class to have a say in the resolution
SURVEYED_EVENTS, SURVEYED_SECONDS = 200, 0.02  # of each class, and the least of each event


@dataclass(frozen=True)
class Resolution:
    step: float  # the seconds from one slice to the next
    bottom: float  # Hz
    top: float
    highest_sound: float

    @classmethod
    def of(
        cls, recordings: Sequence[Recording], step: float | None, band: tuple[float, float] | None, job: Job
    ) -> "Resolution":
        """`step` and `band` are the user's own."""
        found = survey(list(_events_as_clips(recordings)), job)
        widest = found.widest if found.widest < math.inf else USUAL_TOP  # nothing can be read, which is said later
        heard = max(found.top, HEADROOM * found.highest_sound)  # one narrow recording must not hide a class
        bottom, top = band or (0.0, heard if found.highest_sound > USUAL_TOP else min(heard, USUAL_TOP))
        if bottom >= (top := min(top, widest)) * 0.95:
            raise UserError(f"The band starts at {bottom:g} Hz, and the recordings end at {top:g} Hz. Give it in Hz.")
        halvings = round(math.log2(COARSEST / (step or _needed_step(recordings))))
        wanted = cls(COARSEST / 2 ** (halvings if step else max(0, halvings)), bottom, top, found.highest_sound)
        return replace(wanted, step=max(wanted.step, FINEST / wanted.slowdown))

    @property
    def slowdown(self) -> int:
        return 1 << max(0, math.ceil(math.log2(self.top / USUAL_TOP)))

    def fitted(self, front_end: FrontEnd) -> Extractor:
        """The front end with slices of this length, or of a part of it if its own are shorter."""
        slowed, top = self.step * self.slowdown, self.top / self.slowdown
        if isinstance(front_end, Frames):
            rate = RATE_STEP * max(2, math.ceil(2 * top / RATE_STEP))
            band = {"lowest": self.bottom / self.slowdown, "highest": top}
            front_end = replace(front_end, sample_rate=rate, slice_seconds=slowed, **band)  # type: ignore[arg-type]
        else:
            front_end = replace(front_end, slice_seconds=slowed / math.ceil(slowed / front_end.slice_seconds - 1e-6))
        is_filtered = not isinstance(front_end, Frames)  # its bands lie within the band already
        cleaning = Cleaning(
            top=min(self.top, front_end.sample_rate * self.slowdown / 2),
            slowdown=self.slowdown,
            bottom=self.bottom if is_filtered and self.bottom else None,
            keeps_time=True,
        )
        overlap = Overlap(WINDOW_SLICES * self.step, (WINDOW_SLICES - 2 * MARGIN_SLICES) * self.step)
        return Extractor(front_end.fitted(top), cleaning=cleaning, overlap=overlap)

    def __str__(self) -> str:
        band = f"from {self.bottom / 1000:.3g} to" if self.bottom else "up to"
        return f"The detector decides every {1000 * self.step:g} ms, and listens {band} {self.top / 1000:.3g} kHz"


def lengths_and_gaps(recordings: Sequence[Recording]) -> dict[str, tuple[list[float], list[float]]]:
    """By class, in seconds: the lengths of its timed events, and the gaps from each to the next."""
    found: dict[str, tuple[list[float], list[float]]] = {}
    for recording in recordings:
        timed = (event for event in sorted(recording.stretches) if event[1] < math.inf)
        for label, own in index_by(timed, lambda event: event[2]).items():
            lengths, gaps = found.setdefault(label, ([], []))
            lengths += (offset - onset for onset, offset, _ in own)
            gaps += (after[0] - before[1] for before, after in pairwise(own) if after[0] > before[1])
    return found


def _needed_step(recordings: Sequence[Recording]) -> float:
    """Half a usual event of the briefest class, and down to a quarter of that where events follow closely."""
    steps, classes = [COARSEST], lengths_and_gaps(recordings).values()
    enough = min(ENOUGH_EVENTS, max((len(lengths) for lengths, _ in classes), default=0))
    for lengths, gaps in (each for each in classes if len(each[0]) >= enough):
        steps.append(min(COARSEST, median(lengths) / 2))
        if len(gaps) >= ENOUGH_GAPS:
            steps.append(max(steps[-1] / 4, float(np.quantile(gaps, 0.25)) / 2))
    return min(steps)


def _events_as_clips(recordings: Sequence[Recording]) -> Iterator[Recording]:
    pairs = ((each, event) for each in recordings for event in each.stretches)
    for own in index_by(pairs, lambda pair: pair[1][2]).values():
        yield from (_clip_of(*pair) for pair in own[:: -(-len(own) // SURVEYED_EVENTS)])


def _clip_of(recording: Recording, event: Stretch) -> Recording:
    onset, offset, label = event
    if offset == math.inf:
        return replace(recording, label=label, events=None)
    onset = max(0.0, min(onset, offset - SURVEYED_SECONDS))
    return Recording(f"{recording.id}#{onset}", recording.path, label, recording.group, onset, offset)

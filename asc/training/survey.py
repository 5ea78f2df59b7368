"""Fits a model's cleaning to a sample of its training recordings: its band, and what counts as a click or a gap."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from statistics import median, median_high
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc.audio import open_audio
from asc.code_version import code_digest
from asc.contents import Contents
from asc.data.generated import in_threads
from asc.data.recording import Recording
from asc.errors import UserError
from asc.features.bandwidth import bandwidth, highest_sound, spectra
from asc.features.cleaning import FRAME_SECONDS, Cleaning
from asc.features.extractor import Extractor
from asc.features.pauses import HISS_RANGE, RHYTHM_PAUSES, SHORTEST_PAUSE, dropouts, runs_of
from asc.features.powers import frame_powers
from asc.files import digest, identity
from asc.iterables import index_by
from asc.training.job import Job
from asc.windows import HISS, QUIET

SAMPLED = 360  # recordings, and from 12 to 24 of each class
SECONDS, ULTRASONIC_SECONDS = 5, 30  # of each: a bat passes briefly
MOST_SPREAD = 0.4  # between the classes' shares of recordings that reach a frequency
MARGIN = 0.875  # resamplers differ in the last eighth of the band
NEARLY_ALL = 0.8
# There are few choices, so that folds agree and share their features.
CLICK_FRAMES = {39: 1.6, 9: 0.09, 4: 0.04, 2: 0.02, 1: 0.01, 0: 0}  # each with the seconds that events must last
KEPT_PAUSES = (SHORTEST_PAUSE, 0.5, 1.0, 2.0)  # seconds


class Measured(NamedTuple):
    """Of one recording. All are 0 if it cannot be read, which the feature store will say."""

    half_rate: float = 0
    bandwidth: float = 0
    highest_sound: float = 0
    seconds: float = 0
    event_seconds: float = 0  # for which something stands out from the rest; all of it, if nothing does
    gaps: float = 0  # of digital silence, within the sound
    pauses: float = 0
    longest_pause: float = 0  # seconds

    @property
    def cliff(self) -> float:
        return self.bandwidth if self.bandwidth < self.half_rate else math.inf


@dataclass(frozen=True)
class Survey:
    """What the training recordings hold."""

    top: float = math.inf  # Hz: all classes reach this far
    is_narrowed: bool = False  # whether some class reaches further
    widest: float = math.inf  # Hz: some recording reaches this far
    highest_sound: float = 0  # Hz
    clip_seconds: float = SECONDS
    event_seconds: float = SECONDS  # in the class where they are briefest
    has_gaps: bool = False  # whether some class has digital silence for its pauses
    pause_seconds: float = 0  # the longest that belongs to a class with only one or two

    @classmethod
    def of(cls, classes: Sequence[Sequence[Measured]]) -> "Survey":
        if not (classes := [readable for own in classes if (readable := [each for each in own if each.half_rate])]):
            return cls()
        usual = [Measured(*map(median, zip(*own, strict=True))) for own in classes]
        sound = max(each.highest_sound for each in usual)
        # Codecs leave cliffs in some clips of any class, so only the one that most of a class has counts. One below
        # another class's sound is the nature of the class, as with rumbling against whistling.
        cliffs = [median_high(each.cliff for each in own) for own in classes]
        widths = [
            [each.half_rate if cliff < sound else min(each.half_rate, cliff) for each in own]
            for own, cliff in zip(classes, cliffs, strict=True)
        ]
        seconds = median(each.seconds for own in classes for each in own)
        # A class such as a double knock nearly always has a pause, and too few for a rhythm.
        paired = [
            each
            for each, own in zip(usual, classes, strict=True)
            if np.mean([0 < one.pauses < RHYTHM_PAUSES for one in own]) >= NEARLY_ALL
        ]
        has_gaps = any(each.gaps >= RHYTHM_PAUSES for each in usual) or any(each.gaps > 0 for each in paired)
        pause = max((each.longest_pause for each in paired), default=0)
        widest = max(each.half_rate for own in classes for each in own)
        event = min(each.event_seconds for each in usual)
        return cls(*_shared_top(widths), widest, sound, seconds, event, has_gaps, pause)

    def fitted(self, extractor: Extractor, top: float | None, may_slow: bool) -> Extractor:
        """`top` is the user's own."""
        own_top, top = extractor.front_end.sample_rate / 2, top and min(top, self.widest)
        slowdown = max(1, math.ceil((top or min(self.top, self.highest_sound) * may_slow) / own_top))
        event_seconds = min(self.event_seconds, self.clip_seconds)
        click_frames = next(count for count, needed in CLICK_FRAMES.items() if event_seconds > needed or not count)
        kept_pause = next((each for each in KEPT_PAUSES if each > 2 * self.pause_seconds * slowdown), KEPT_PAUSES[-1])
        top = min(top or self.top, slowdown * own_top)
        cleaning = Cleaning(click_frames, self.has_gaps, kept_pause, top, slowdown)
        return replace(extractor, cleaning=cleaning)

    def line(self, extractor: Extractor) -> str | None:
        """For the user, where the band is not the usual one."""
        listens = f"The model listens up to {extractor.top / 1000:.3g} kHz"
        if extractor.slowdown > 1:
            why = f"the sound reaches {min(self.highest_sound, extractor.top) / 1000:.3g} kHz"
            return f"{listens}, at 1/{extractor.slowdown} of the speed: {why}. band=HZ sets another top."
        if self.is_narrowed and extractor.top == self.top:
            return f"{listens}: some classes reach no further, and it must not learn that. band=HZ sets another top."
        return None


def survey(recordings: Sequence[Recording], job: Job) -> Survey:
    by_class = index_by(sorted(recordings, key=lambda each: digest(each.id)), lambda each: min(each.labels, default=""))
    sample = [own[: min(24, max(12, SAMPLED // len(by_class)))] for own in by_class.values()]
    flat, contents = [each for own in sample for each in own], Contents(job.cache_dir)
    key = [(_content(each.path, contents), each.onset, each.offset) for each in flat]
    contents.save()

    def compute() -> dict[str, Tensor]:
        stretches = [(each.path, each.onset, each.offset, own[0]) for each, own in zip(flat, key, strict=True)]
        return {"measured": torch.tensor(in_threads(lambda each: measure(*each), stretches), dtype=torch.float64)}

    rows = replace(job, seed=0).shared("survey", [code_digest(["audio", "features"], [Path(__file__)]), key], compute)
    return Survey.of(
        [list(map(Measured._make, own.tolist())) for own in rows["measured"].split(list(map(len, sample)))]
    )


@lru_cache(maxsize=4096)  # a sweep's folds sample many of the same
def measure(path: Path, onset: float, offset: float | None, content: str | None) -> Measured:
    """`content` tells a changed file from the one that was measured."""
    try:
        stream = open_audio(path, onset, offset)
        rate, seconds = stream.rate, ULTRASONIC_SECONDS if stream.rate > 48_000 else SECONDS
        _, samples = next(replace(stream, blocks=(block[:2] for block in stream.blocks)).windows(seconds, seconds))
    except UserError:
        return Measured()
    spectrum, seconds = spectra(samples, most=1 << 15), samples.shape[1] / rate
    powers = frame_powers(torch.from_numpy(samples)[None], Cleaning().frame_size(rate))[0].numpy()
    background, peak = np.median(powers), powers.max()
    event = np.sum(powers > max(4 * background, peak / 1000)) * FRAME_SECONDS if peak > 10 * background else seconds
    quiet = (powers <= QUIET * peak) | (powers < min(HISS * peak, HISS_RANGE * np.quantile(powers, 0.1)))
    gaps = len(runs_of(np.trim_zeros(~dropouts(quiet, powers == 0)))) - 1
    sounding = runs_of(~quiet) * FRAME_SECONDS
    pauses = sounding[1:, 0] - sounding[:-1, 1]
    band = rate / 2, bandwidth(spectrum, rate), highest_sound(spectrum, rate)
    return Measured(*band, seconds, event, gaps, np.sum(pauses >= SHORTEST_PAUSE), pauses.max(initial=0))


def _shared_top(widths: Sequence[Sequence[float]]) -> tuple[float, bool]:
    """The highest bandwidth that half of each class has, in like shares. Also whether a higher one tells a class."""
    is_narrowed = False
    for top in sorted(set().union(*widths), reverse=True):
        shares = [sum(width >= top for width in own) / len(own) for own in widths]
        if (tells := max(shares) - min(shares) > MOST_SPREAD) or min(shares) < 0.5:
            is_narrowed |= tells
        else:
            break
    return top * MARGIN if is_narrowed else top, is_narrowed


def _content(path: Path, contents: Contents) -> str | None:
    with suppress(OSError):
        return contents.of(identity(path))
    return None

"""Fits a model's cleaning to a sample of its training recordings: its band, and what counts as a click or a gap."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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
from asc.features.cleaning import FRAME_SECONDS, Cleaning, frame_powers
from asc.features.extractor import Extractor
from asc.features.pauses import RHYTHM_PAUSES, dropouts, runs_of
from asc.files import digest, identity
from asc.iterables import index_by
from asc.training.job import Job
from asc.windows import QUIET

SAMPLED = 360  # recordings, and from 12 to 24 of each class
SECONDS, ULTRASONIC_SECONDS = 5, 30  # of each: a bat passes briefly
MOST_SPREAD = 0.4  # between the classes' shares of recordings that reach a frequency
MARGIN = 0.875  # resamplers differ in the last eighth of the band
CLICK_FRAMES = (9, 4, 2, 1, 0)  # few, so that folds agree and share their features


class Measured(NamedTuple):
    """Of one recording. All are 0 if it cannot be read, which the feature store will say."""

    half_rate: float = 0
    bandwidth: float = 0
    highest_sound: float = 0
    seconds: float = 0
    event_seconds: float = 0  # for which something stands out from the rest; all of it, if nothing does
    gaps: float = 0  # of digital silence, within the sound

    @property
    def cliff(self) -> float:
        return self.bandwidth if self.bandwidth < self.half_rate else math.inf


@dataclass(frozen=True)
class Survey:
    """What the training recordings hold."""

    top: float = math.inf  # Hz: all classes reach this far
    is_narrowed: bool = False  # whether some class reaches further
    highest_sound: float = 0  # Hz
    clip_seconds: float = SECONDS
    event_seconds: float = SECONDS  # in the class where they are briefest
    has_gaps: bool = False  # whether some class is a rhythm in digital silence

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
        event, has_gaps = min(each.event_seconds for each in usual), max(each.gaps for each in usual) >= RHYTHM_PAUSES
        return cls(*_shared_top(widths), sound, seconds, event, has_gaps)

    def fitted(self, extractor: Extractor, top: float | None, may_slow: bool) -> Extractor:
        """`top` is the user's own."""
        own_top = extractor.front_end.sample_rate / 2
        slowdown = max(1, math.ceil((top or min(self.top, self.highest_sound) * may_slow) / own_top))
        # What is half as long as a class's usual event is no click.
        frames = min(self.event_seconds, self.clip_seconds) / 2 / FRAME_SECONDS
        click_frames = next(count for count in CLICK_FRAMES if count < frames or not count)
        cleaning = Cleaning(click_frames, self.has_gaps, min(top or self.top, slowdown * own_top), slowdown)
        return replace(extractor, cleaning=cleaning)

    def line(self, extractor: Extractor) -> str | None:
        """For the user, where the band is not the usual one."""
        listens = f"The model listens up to {extractor.top / 1000:.3g} kHz"
        if extractor.slowdown > 1:
            why = f"the sound reaches {self.highest_sound / 1000:.3g} kHz"
            return f"{listens}, at 1/{extractor.slowdown} of the speed: {why}. band=HZ sets another top."
        if self.is_narrowed and extractor.top == self.top:
            return f"{listens}: some classes reach no further, and it must not learn that. band=HZ sets another top."
        return None


def survey(recordings: Sequence[Recording], job: Job) -> Survey:
    by_class = index_by(sorted(recordings, key=lambda each: digest(each.id)), lambda each: each.label)
    sample = [own[: min(24, max(12, SAMPLED // len(by_class)))] for own in by_class.values()]
    flat, contents = [each for own in sample for each in own], Contents(job.cache_dir)
    key = [(_content(each.path, contents), each.onset, each.offset) for each in flat]
    contents.save()

    def compute() -> dict[str, Tensor]:
        return {"measured": torch.tensor(in_threads(measure, flat), dtype=torch.float64)}

    rows = replace(job, seed=0).shared("survey", [code_digest(["audio", "features"], [Path(__file__)]), key], compute)
    return Survey.of(
        [list(map(Measured._make, own.tolist())) for own in rows["measured"].split(list(map(len, sample)))]
    )


def measure(recording: Recording) -> Measured:
    try:
        stream = open_audio(recording.path, recording.onset, recording.offset)
        rate, seconds = stream.rate, ULTRASONIC_SECONDS if stream.rate > 48_000 else SECONDS
        _, samples = next(replace(stream, blocks=(block[:2] for block in stream.blocks)).windows(seconds, seconds))
    except UserError:
        return Measured()
    spectrum, seconds = spectra(samples, most=1 << 15), samples.shape[1] / rate
    powers = frame_powers(torch.from_numpy(samples)[None], Cleaning().frame_size(rate))[0].numpy()
    background, peak = np.median(powers), powers.max()
    event = np.sum(powers > max(4 * background, peak / 1000)) * FRAME_SECONDS if peak > 10 * background else seconds
    gaps = len(runs_of(np.trim_zeros(~dropouts(powers <= QUIET * peak, powers == 0)))) - 1
    return Measured(rate / 2, bandwidth(spectrum, rate), highest_sound(spectrum, rate), seconds, event, gaps)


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

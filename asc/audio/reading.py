"""Reading a stretch of a file: libsndfile reads what is ordinary, FFmpeg the rest, and the lengths are compared."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import soundfile

from asc.audio.checks import ROUNDING_SECONDS, check_limits, check_samples, check_stretch
from asc.audio.decoder import Decoder
from asc.audio.parts import split
from asc.audio.sndfile import open_with_sndfile, read_blocks
from asc.audio.stream import BLOCK_VALUES, Stream, joined, sample_range
from asc.errors import UserError
from asc.text import printable

log = logging.getLogger("asc.audio")

OPENING_SECONDS, OPENING_BYTES = 0.1, 1 << 22  # for a file's first moments, only its first bytes are searched for joins
FAR_SECONDS = 30  # to get further into an MP3, libsndfile would read all that comes before, for every stretch
PADDING_SAMPLES = 2400  # what a codec may add or drop at the ends: about two frames of MP3
_logged: set[tuple[Path, int, int]] = set()


class Recording:
    """A file's parts, and what decoding has shown of them."""

    def __init__(self, path: Path, reach: int, modified: int) -> None:
        self.path, self.modified = path, modified
        self.parts = split(path, reach)
        self.plain = len(self.parts) == 1 and self.parts[0].plain and not self.parts[0].bitstream
        self.form: tuple[int, int] | None = None  # the rate and channels to keep if libsndfile has begun
        self._later: dict[int, Decoder | None] = {}

    @cached_property
    def first(self) -> Decoder:
        return Decoder(self.path, self.parts[0], self.form)

    def decoders(self) -> Iterator[Decoder]:
        """One for each part that can be decoded."""
        yield self.first
        for number, part in enumerate(self.parts[1:]):
            if number not in self._later:
                try:
                    self._later[number] = Decoder(self.path, part, (self.first.rate, self.first.channels))
                except UserError:
                    self._later[number] = None
            if decoder := self._later[number]:
                yield decoder

    def seconds(self) -> float | None:
        return sum(decoder.seconds or 0 for decoder in self.decoders()) or None

    def frames(self, start: int) -> Generator[tuple[int, np.ndarray], None, None]:
        """Yield (position, samples) from `start` or before it, to the end."""
        base = 0
        for decoder in self.decoders():
            if start and decoder.part is not self.parts[-1]:
                decoder.measure()
            end = decoder.samples if decoder.samples and decoder.part is not self.parts[-1] else 1 << 62
            if start <= base + end:
                for position, samples in decoder.frames(start - base):
                    if position < end:
                        yield base + position, samples[:, : end - position]
            base += decoder.samples or 0

    def length(self) -> float:
        """The seconds that were decoded. Ask after the last frame."""
        return sum(decoder.samples or 0 for decoder in self.decoders()) / self.first.rate

    def tracks_note(self) -> str | None:
        others = self.first.other_tracks
        return f"{self.path}: has {others + 1} audio tracks; only the first was read" if others else None

    def note(self, ended: bool) -> str | None:
        """What is wrong with the file. This is the one place where its length is compared with the stated one."""
        decoders = list(self.decoders())
        skipped = any(decoder.skipped for decoder in decoders)
        if not ended:
            return f"{self.path}: is damaged; what decodes was read" if skipped else None
        damaged = skipped or len(decoders) < len(self.parts) or any(part.damaged for part in self.parts)
        # A player shows the length of the first part, and only Ogg's links add up.
        lengths = [decoder.stated for decoder in decoders if decoder is self.first or decoder.part.chained]
        stated, decoded = sum(filter(None, lengths)) if all(lengths) else None, self.length()
        slack = len(lengths) * max(ROUNDING_SECONDS, PADDING_SAMPLES / self.first.rate)
        if stated and abs(stated - decoded) > (1e-4 if self.first.exact else slack):
            cause = "cut off or damaged" if decoded < stated else "joined, or not closed properly"
            return f"{self.path}: states {stated:.2f} s but holds {decoded:.2f} s, which were read; it may be {cause}"
        return f"{self.path}: is cut off or damaged; the {decoded:.2f} s that decode were read" if damaged else None


@lru_cache(maxsize=1024)
def _recording(path: Path, reach: int, modified: int, identity: tuple[int, ...]) -> Recording:
    """The same one until the file changes."""
    return Recording(path, reach, modified)


def read(path: Path, onset: float, offset: float | None) -> Stream:
    status = path.stat()
    opening = onset == 0 and offset is not None and offset <= OPENING_SECONDS
    reach = min(status.st_size, OPENING_BYTES) if opening else status.st_size
    recording = _recording(path, reach, status.st_mtime_ns, (status.st_ino, status.st_size, status.st_ctime_ns))
    stretch = _Stretch(recording, onset, offset)
    if file := open_with_sndfile(path) if recording.plain else None:
        check_limits(path, file.samplerate, file.channels)
        seconds = file.frames / file.samplerate
        check_stretch(path, onset, offset, seconds)
        return Stream(file.samplerate, stretch.plain_blocks(file), seconds, stretch.notes)
    rate = recording.first.rate
    return Stream(rate, stretch.decoded_blocks(*sample_range(rate, onset, offset)), recording.seconds(), stretch.notes)


@dataclass
class _Stretch:
    recording: Recording
    onset: float
    offset: float | None
    notes: list[str] = field(default_factory=list)

    def plain_blocks(self, file: soundfile.SoundFile) -> Iterator[np.ndarray]:
        """Where libsndfile fails, FFmpeg goes on."""
        start, stop = sample_range(file.samplerate, self.onset, self.offset)
        position, end = min(start, file.frames - 1), min(stop, file.frames)
        # After a seek into an MP3 below 32 kHz, libsndfile's decoder prints errors of its own.
        far = file.format == "MP3" and self.onset > (FAR_SECONDS if file.samplerate >= 32000 else 0)
        with file:
            for block in () if far else read_blocks(file, position, end):
                position += block.shape[1]
                yield block if file.subtype.startswith("PCM") else check_samples(self.recording.path, block)
        if position < end:
            self.recording.form = file.samplerate, file.channels
            yield from self.decoded_blocks(position, end if far else stop)

    def decoded_blocks(self, start: int, stop: int) -> Iterator[np.ndarray]:
        recording, path = self.recording, self.recording.path
        held: list[np.ndarray] = []
        size, end, ended = 0, 0, False
        with closing(recording.frames(start)) as frames:
            for position, samples in frames:
                end = position + samples.shape[1]
                if end > start:
                    if size >= BLOCK_VALUES:
                        yield check_samples(path, joined(held))
                        held, size = [], 0
                    held.append(samples[:, max(0, start - position) : max(1, stop - position)])
                    size += samples.size
                if end >= stop:
                    break
            else:
                ended = True
        for kind, note in enumerate([recording.note(ended), recording.tracks_note()]):
            if note:
                self.notes.append(printable(note))
                if (key := (path, recording.modified, kind)) not in _logged:
                    _logged.add(key)
                    log.warning(self.notes[-1])
        if ended:
            rate = recording.first.rate
            seconds = recording.length() if held else end / rate  # a file's times may end before its samples do
            check_stretch(path, round(self.onset * rate) / rate, self.offset, seconds)
        if held:
            yield check_samples(path, joined(held))

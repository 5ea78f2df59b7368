"""Decoding any stretch of one part of a file with FFmpeg."""

from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asc.audio.checks import NO_SAMPLES, check_limits, unreadable
from asc.audio.ffmpeg import Converter, Packets, Track, open_track
from asc.audio.parts.view import Part
from asc.errors import UserError

# Formats whose packets have true times, and that FFmpeg can seek in without reading what comes before.
_SEEK_BY_TIME = frozenset({"mov", "matroska", "wav", "w64", "aiff", "au", "caf", "wv"})
# Formats in which decoding can start at any packet's byte.
_SEEK_BY_BYTE = frozenset({"mp3", "aac", "ac3", "eac3", "dts", "loas", "mpegts", "mpeg", "flac", "amr"})
# Formats that state their length to the sample.
_COUNT_SAMPLES = frozenset({"flac", "wv", "tta", "ape"})


class Mark(NamedTuple):
    """A packet that decoding has passed, and can return to."""

    position: int  # samples from the part's start
    byte: int
    time: int  # in the track's own unit


class Decoder:
    """Remembers a mark about every second, so that many stretches of a file cost one pass through it."""

    def __init__(self, path: Path, part: Part, form: tuple[int, int] | None = None) -> None:
        """`form` is the rate and the channels to give, by default those of the first frame."""
        self.path, self.part = path, part
        self.skipped = False  # whether a packet was passed over
        self.samples: int | None = None  # known once the end was reached
        self.stated: float | None = None  # seconds, likewise
        with open_track(path, part, path.suffix) as track:
            frame = next((frame for _, frames in track.packets() for frame in frames), None)
            if frame is None:
                raise unreadable(path, "nothing decodes") if track.errors else UserError(f"{path}: {NO_SAMPLES}")
            check_limits(path, frame.sample_rate, frame.layout.nb_channels)
            self.rate, self.channels = form or (frame.sample_rate, frame.layout.nb_channels)
            self.seconds, self._origin = track.estimate(), frame.time or 0
            self.other_tracks = track.others
            self._by_time = track.format in _SEEK_BY_TIME and frame.time is not None and track.has_true_times()
        if not self.seconds or (self._origin > 1 and track.format in ("ogg", "matroska", "flv")):
            # The file was streamed, or states where its sound ends and not how long that is.
            with open_track(path, part, path.suffix) as track:
                self.seconds = track.spanned()
        self.exact = track.format in _COUNT_SAMPLES or (part.damaged and part.stated_share is not None)
        self.marks = [Mark(round((time - self._origin) * self.rate), byte, 0) for time, byte in part.index]

    def frames(self, start: int) -> Generator[tuple[int, np.ndarray], None, None]:
        """Yield (position, samples) from `start` or before it, to the end."""
        known = self.marks[-1].position if self.marks else 0
        if not self._by_time and self.samples is None and start > max(known, 3 * self.rate):
            # Always start at a mark: AAC's noise depends on where decoding began, and must not on what was read before.
            next((position for position, _ in self._frames(start) if position > start), None)
        return self._frames(start)

    def measure(self) -> None:
        """Decode it all, once. Only that shows exactly where the next part begins."""
        if self.samples is None or self._by_time:
            self._by_time = False
            deque(self._frames(0), maxlen=0)

    def _frames(self, start: int) -> Generator[tuple[int, np.ndarray], None, None]:
        if start > self.rate and not self.part.bitstream:
            with open_track(self.path, self.part, self.path.suffix) as track:
                if found := self._seek_time(track, start) if self._by_time else self._seek_mark(track, start):
                    yield from self._follow(track, *found)
                    return
        with open_track(self.path, self.part, self.path.suffix) as track:
            yield from self._follow(track, 0, track.packets())

    def _seek_time(self, track: Track, start: int) -> tuple[int, Packets] | None:
        """A second early, as a frame depends on those before it."""
        packets = track.seek(round((self._origin + start / self.rate - 1) / track.tick))
        for packet, frames in packets:
            if frames and frames[0].time is not None:
                position = round((frames[0].time - self._origin) * self.rate)
                return (position, chain([(packet, frames)], packets)) if position <= start else None
        return None

    def _seek_mark(self, track: Track, start: int) -> tuple[int, Packets] | None:
        """Decode from an earlier mark until the wanted one comes by. Only there is the position certain."""
        number = bisect_right(self.marks, start, key=lambda mark: mark.position) - 1
        if number < 2:
            return None
        early, mark = self.marks[number - 2], self.marks[number]
        packets = track.seek(early.byte, by_byte=True) if track.format in _SEEK_BY_BYTE else track.seek(early.time)
        for packet, frames in packets:
            if (packet.pos or 0) >= mark.byte:
                return (mark.position, chain([(packet, frames)], packets)) if packet.pos == mark.byte else None
        return None

    def _follow(self, track: Track, position: int, packets: Packets) -> Iterator[tuple[int, np.ndarray]]:
        converter = Converter(self.rate, self.channels)
        byte, errors, begun, from_start = -1, 0, False, position == 0
        for packet, frames in packets:
            if (packet.pos or 0) > byte:  # packets may share a byte, and only the first can be found again
                byte = packet.pos or 0
                if frames and position >= (self.marks[-1].position if self.marks else 0) + self.rate:
                    self.marks.append(Mark(position, byte, packet.pts or 0))
            if frames:
                # Only errors between good frames count: a copied stream begins within a frame, and tags may follow it.
                self.skipped |= begun and track.errors > errors
                errors, begun = track.errors, True
            for frame in frames:
                for samples in converter.convert(frame):
                    yield position, samples
                    position += samples.shape[1]
        for samples in converter.flush():
            yield position, samples
            position += samples.shape[1]
        self.skipped |= track.broken
        if self.samples is None or from_start:  # after a seek, FFmpeg may leave the codec's padding at the end
            self.samples, self.stated = position, track.stated(position / self.rate)

"""A range of a file's bytes, as a file of its own."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

SEARCH_BYTES = 1 << 20


@dataclass(frozen=True)
class Part:
    """One recording within a file. Most files are one part, and `cat a.mp3 b.mp3` makes two."""

    start: int
    end: int
    plain: bool = True  # its header describes it, so libsndfile may be trusted with it
    damaged: bool = False
    chained: bool = False  # a link of an Ogg file, whose length adds to that of the links before
    bitstream: bool = False  # coded sound in a file that claims PCM, where FFmpeg misplaces the packets
    seconds: float | None = None  # as an MP3's header states
    index: tuple[tuple[float, int], ...] = ()  # the time and the byte of some of a plain MP3's frames
    stated_share: float | None = None  # the bytes of sound that a header states, over those that are there
    sound_bytes: int | None = None
    patches: tuple[tuple[int, bytes], ...] = ()  # places in the header, and the true sizes to show a decoder there


class View:
    """What a decoder sees of a file. Nothing outside the part can be reached through it."""

    def __init__(self, file: BinaryIO, part: Part, name: str = "") -> None:
        self.file, self.part, self.name = file, part, name
        self.size, self.position = part.end - part.start, 0

    def at(self, place: int, count: int) -> bytes:
        if not 0 <= place < self.size:
            return b""
        self.file.seek(self.part.start + place)
        content = self.file.read(min(count, self.size - place))
        for target, patch in self.part.patches:
            first, last = max(place, target), min(place + len(content), target + len(patch))
            if first < last:
                content = content[: first - place] + patch[first - target : last - target] + content[last - place :]
        return content

    def within(self, start: int, end: int) -> "View":
        return View(self.file, Part(self.part.start + start, self.part.start + end))

    def places(self, mark: bytes, start: int, end: int) -> Iterator[int]:
        """Everywhere between `start` and `end` that `mark` begins."""
        for base in range(start, end, SEARCH_BYTES):
            content = self.at(base, min(SEARCH_BYTES, end - base) + len(mark) - 1)
            found = -1
            while (found := content.find(mark, found + 1)) >= 0:
                yield base + found

    def read(self, count: int) -> bytes:
        content = self.at(self.position, count)
        self.position += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        place = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        if place < 0:
            return -1
        self.position = place
        return place

    def tell(self) -> int:
        return self.position

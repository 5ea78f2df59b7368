"""Where the sound ends in WAV and its relatives, whose header may state too little, too much or nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from asc.audio.parts.starts import begins_file
from asc.audio.parts.tags import before_tag, without_end_tags
from asc.audio.parts.view import SEARCH_BYTES, Part, View

STRAY_BYTES = 512  # so few after the stated end are padding, not sound
TAIL_BYTES = 1 << 23  # how far from the end trailing chunks are looked for: they may hold a picture
MOST_CHUNKS = 10_000
OPENING_BYTES = 256  # how far into the sound a bitstream is looked for
# Chunks that programs put after the sound.
_METADATA = frozenset(
    b"LIST|bext|id3 |ID3 |iXML|axml|cue |smpl|inst|acid|cart|guan|wamd|_PMX|JUNK|PAD |FLLR|PEAK|levl|DISP|afsp|umid"
    b"|minf|regn|COMM|COMT|MARK|INST|NAME|AUTH|ANNO|APPL|(c) |list|junk|pakt|info|free".split(b"|")
)
# AC-3 and DTS from a digital output or a disc lie in a WAV that claims PCM. Read as that, they are loud noise.
_BITSTREAMS = (b"\x72\xf8\x1f\x4e", b"\xfe\x7f\x01\x80", b"\xff\x1f\x00\xe8")
_BEGINS_NAME = np.zeros(1 << 16, bool)  # by a name's first two bytes: a regular expression searches ten times slower
_BEGINS_NAME[[int.from_bytes(name[:2], "little") for name in _METADATA]] = True


@dataclass(frozen=True)
class Layout:
    order: Literal["little", "big"]
    first: int = 12  # where the chunks begin
    sound: bytes = b"data"
    name_bytes: int = 4
    size_bytes: int = 4
    align: int = 2
    counted: int = 0  # bytes of a chunk's own header that its size includes

    @property
    def header(self) -> int:
        return self.name_bytes + self.size_bytes

    def chunks(self, view: View, place: int) -> Iterator[tuple[bytes, int, int]]:
        """Yield (name, start, size) of each chunk's content, as long as what is there looks like a chunk."""
        for _ in range(MOST_CHUNKS):
            header = view.at(place, self.header + 1)
            if header[:1] == b"\0":  # the padding after an odd size, which not every program writes
                header, place = header[1:], place + 1
            if len(header) < self.header or not re.match(rb"[ -~]{4}", header):
                return
            size = max(0, int.from_bytes(header[self.name_bytes : self.header], self.order) - self.counted)
            yield header[:4], place + self.header, size
            place += self.header + size + (-size % self.align if self.align > 2 else 0)


LAYOUTS = {
    rb"(RIFF|RF64|BW64)....WAVE": Layout("little"),
    rb"RIFX....WAVE": Layout("big"),
    rb"FORM....AIF[FC]": Layout("big", sound=b"SSND"),
    rb"riff\x2e\x91\xcf\x11": Layout("little", 40, name_bytes=16, size_bytes=8, align=8, counted=24),
    rb"caff\0\x01\0\0": Layout("big", 8, size_bytes=8, align=1),
    rb"\.snd\0": Layout("big", sound=b"", align=1),  # AU has one header and no chunks
}
HEADER = re.compile(b"|".join(LAYOUTS), re.DOTALL)


def measure(view: View, reach: int) -> Part:
    head = view.at(0, 40)
    layout = next(layout for mark, layout in LAYOUTS.items() if re.match(mark, head, re.DOTALL))
    if layout.sound:
        start = next((start for name, start, _ in layout.chunks(view, layout.first) if name == layout.sound), None)
        if start is None:
            return Part(0, view.size, plain=False)
        field, width = (28, 8) if head[12:16] == b"ds64" else (start - layout.size_bytes, layout.size_bytes)
    else:
        start, field, width = max(24, int.from_bytes(head[4:8])), 8, 4
    stated = max(0, int.from_bytes(view.at(field, width), layout.order) - layout.counted)
    opening = view.at(start, OPENING_BYTES)
    bitstream = any(mark in opening for mark in _BITSTREAMS)
    if stated and (end := _end_of_chunks(view, layout, start + stated)):
        return Part(0, end, stated_share=1, bitstream=bitstream)

    end = _next_header(view, head, start, reach)
    found = _start_of_chunks(without_end_tags(view.within(0, end)), layout, start) - start
    if stated and stated <= found and _holds_no_sound(view, start + stated, start + found):
        return Part(0, end, stated_share=1, bitstream=bitstream)
    # Programs that write to a pipe state nothing, or about 2 or 4 GB.
    unknown = stated <= 8 or stated >> 62 or any(-(1 << 24) <= stated - top <= 1 << 12 for top in (1 << 31, 1 << 32))
    if unknown and head.startswith(b"RIFF") and view.size - start == found < stated:
        return Part(0, end, bitstream=bitstream)  # libsndfile reads such a file to its end
    size = min(max(0, found) + layout.counted, (1 << 8 * width) - 1)
    patches = [(field, size.to_bytes(width, layout.order))]
    if head.startswith(b"FORM"):  # FFmpeg also heeds the size of a whole AIFF
        patches.append((4, min(end - 8, (1 << 32) - 1).to_bytes(4)))
    return Part(
        0,
        end if size == found + layout.counted else start + found,  # past 4 GB, a decoder reads to the end
        plain=False,
        damaged=not unknown and abs(stated - found) > 44,  # careless programs count the header too
        stated_share=None if unknown or found <= 0 else stated / found,
        sound_bytes=found,
        bitstream=bitstream,
        patches=tuple(patches),
    )


def _end_of_chunks(view: View, layout: Layout, place: int) -> int | None:
    """Where the recording ends, if nothing but whole chunks lies between `place` and that end."""
    end = place
    for _, start, size in layout.chunks(view, place + (-place % layout.align if layout.align > 2 else 0)):
        if _begins_file(view, start - layout.header):
            break
        end = start + size
    if 0 <= view.size - end < 8:
        return view.size
    return next((each for each in (end, end + 1) if _begins_file(view, each)), None)


def _begins_file(view: View, place: int) -> bool:
    return bool(HEADER.match(view.at(place, 12))) or begins_file(view, place)


def _next_header(view: View, head: bytes, start: int, reach: int) -> int:
    """Where another file of the same kind was appended, or else the end."""
    places = view.places(head[:4], start, min(view.size, reach))
    return next((before_tag(view, start, at) for at in places if HEADER.match(view.at(at, 12))), view.size)


def _start_of_chunks(view: View, layout: Layout, start: int) -> int:
    """Where the metadata at the end begins. Sound may spell a chunk's name, but not also the size that fits."""
    base = max(start, view.size - TAIL_BYTES)
    tail = view.at(base, TAIL_BYTES)
    pairs = np.ndarray(max(0, len(tail) - 1), "<u2", tail, strides=(1,))
    places = (base + at for at in np.flatnonzero(_BEGINS_NAME[pairs]).tolist() if tail[at : at + 4] in _METADATA)
    return next((place for place in places if _end_of_chunks(view, layout, place) == view.size > place + 7), view.size)


def _holds_no_sound(view: View, start: int, end: int) -> bool:
    """Whether these bytes are a few strays, metadata that is cut off, or padding."""
    head = view.at(start, 9).removeprefix(b"\0")
    if end - start < STRAY_BYTES or head[:4] in _METADATA:
        return True
    places = range(start, end, SEARCH_BYTES)
    return not any(view.at(place, min(SEARCH_BYTES, end - place)).strip(b"\0") for place in places)

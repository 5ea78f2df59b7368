"""Where an MP3 recording ends, and whether its Xing frame describes the others."""

import re
from functools import cache

from asc.audio.parts.starts import MP3_FRAME, XING, next_file
from asc.audio.parts.view import SEARCH_BYTES, Part, View

HEADER = MP3_FRAME
STEP = 32  # frames between the entries of an index
_KILOBITS = {
    1152: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    576: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}


def measure(view: View, reach: int) -> Part:
    xing = XING.match(head := view.at(0, 52))
    frames = int.from_bytes(xing[2]) if xing and xing[1][0] & 1 else 0
    seconds = frames * _frame(head[:3])[1] or None
    if seconds and view.size > reach:
        return Part(0, view.size, seconds=seconds)
    places = _frame_places(view, frames + 1)[1:] if seconds else []
    if seconds and places and len(places) in (frames, frames - 1):  # some count the Xing frame too
        index = tuple((number * seconds / frames, places[number]) for number in range(STEP, len(places), STEP))
        return Part(0, view.size, seconds=seconds, index=index)
    return Part(0, next_file(view, 1, reach), plain=False, seconds=seconds)


def _frame_places(view: View, most: int) -> list[int]:
    """Where each frame begins. Empty unless at most so many follow each other to the very end."""
    places: list[int] = []
    base = 0
    while content := view.at(base, SEARCH_BYTES):
        place, last = 0, max(1, len(content) - 2)
        while place < last:
            if len(places) == most or not (size := _frame(content[place : place + 3])[0]):
                return []
            places.append(base + place)
            place += size
        base += place
    return places if base == view.size else []


@cache
def _frame(header: bytes) -> tuple[int, float]:
    """The bytes and the seconds of a frame that begins so, or zeros."""
    if len(header) < 3 or not re.match(HEADER, header) or header[2] & 12 == 12:
        return 0, 0
    divisor = {3: 1, 2: 2, 0: 4}[header[1] >> 3 & 3]  # MPEG 1, 2 and 2.5
    rate, samples = (44100, 48000, 32000)[header[2] >> 2 & 3] // divisor, 1152 if divisor == 1 else 576
    size = samples * _KILOBITS[samples][header[2] >> 4] * 125 // rate
    return size and size + (header[2] >> 1 & 1), samples / rate

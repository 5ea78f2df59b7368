"""Where a FLAC recording ends, and whether its header describes its frames."""

import re

from asc.audio.parts.starts import next_file
from asc.audio.parts.view import SEARCH_BYTES, Part, View

HEADER = rb"fLaC[\0\x80]\0\0\x22"


def measure(view: View, reach: int) -> Part:
    first = 4
    while len(block := view.at(first, 4)) == 4 and any(block):  # metadata, up to the block that is marked as the last
        first += 4 + int.from_bytes(block[1:])
        if block[0] & 0x80:
            break
    # A copy that was trimmed keeps its header and its frames' numbers, and libsndfile seeks by them.
    frame = view.at(first, 5)
    plain = frame[4:] == b"\0" and (view.size > reach or _ends_as_stated(view, frame))
    if plain and not _begins_again(view, frame, first, reach):
        return Part(0, view.size)
    return Part(0, next_file(view, first, reach), plain=False)


def _frame_header(frame: bytes) -> bytes:
    """A pattern for what comes before a frame's number. Frames share their rate and their bits."""
    return rb"\xff\xf8[%s][%s]" % tuple(re.escape(bytes(range(byte & 15, 256, 16))) for byte in frame[2:4])


def _begins_again(view: View, frame: bytes, first: int, reach: int) -> bool:
    """Whether another frame has the number 0, as where files were joined with their headers or without."""
    header = re.compile(_frame_header(frame) + rb"\0")
    bases = range(first + 1, min(view.size, reach), SEARCH_BYTES)
    return any(header.search(view.at(base, SEARCH_BYTES + 4)) for base in bases)


def _ends_as_stated(view: View, frame: bytes) -> bool:
    """Whether the frame that should be the last is there, and no frame or other file after it."""
    info = view.at(8, 18)
    block, samples = int.from_bytes(info[2:4]), int.from_bytes(info[13:18]) & (1 << 36) - 1
    if not 0 < samples < block * 0x10FFFF:
        return False
    start = max(0, view.size - max(int.from_bytes(info[7:10]) + 1024, 1 << 16))
    tail = view.at(start, view.size - start)
    places = [match.end() for match in re.finditer(_frame_header(frame), tail)]
    last = (samples - 1) // block  # coded like a character in UTF-8
    numbers = (chr(number).encode(errors="surrogatepass") for number in (last, last + 1))
    lasts, later = ([place for place in places if tail.startswith(number, place)] for number in numbers)
    return bool(lasts) and not later and next_file(view, start + lasts[0], view.size) == view.size

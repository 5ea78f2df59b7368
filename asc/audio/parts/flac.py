"""Where a FLAC recording ends, and whether its header describes its frames."""

import re

from asc.audio.parts.tags import before_tag
from asc.audio.parts.view import Part, View

HEADER = rb"fLaC[\0\x80]\0\0\x22"


def measure(view: View, reach: int) -> Part:
    first = 4
    while len(block := view.at(first, 4)) == 4 and any(block):  # metadata, up to the block that is marked as the last
        first += 4 + int.from_bytes(block[1:])
        if block[0] & 0x80:
            break
    places = view.places(b"fLaC", first, min(view.size, reach))
    end = next((before_tag(view, first, at) for at in places if re.match(HEADER, view.at(at, 8))), view.size)
    # A copy that was trimmed keeps its header and its frames' numbers, and libsndfile seeks by them.
    frame = view.at(first, 5)
    return Part(0, end, plain=frame[4:] == b"\0" and (end > reach or _ends_as_stated(view, frame, end)))


def _ends_as_stated(view: View, frame: bytes, end: int) -> bool:
    """Whether the frame that should be the last is there, and no frame after it."""
    info = view.at(8, 18)
    block, samples = int.from_bytes(info[2:4]), int.from_bytes(info[13:18]) & (1 << 36) - 1
    if not 0 < samples < block * 0x10FFFF:
        return False
    start = max(0, end - max(int.from_bytes(info[7:10]) + 1024, 1 << 16))
    tail = view.at(start, end - start)
    # Frames share their rate and their bits, and their number is coded like a character in UTF-8.
    header = rb"\xff\xf8[%s][%s]" % tuple(re.escape(bytes(range(byte & 15, 256, 16))) for byte in frame[2:4])
    places = [match.end() for match in re.finditer(header, tail)]
    last = (samples - 1) // block
    numbers = (chr(number).encode(errors="surrogatepass") for number in (last, last + 1))
    return [any(tail.startswith(number, place) for place in places) for number in numbers] == [True, False]

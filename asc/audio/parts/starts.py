"""Where another file begins within a file, in whatever common format."""

import re

from asc.audio.parts.tags import after_tag
from asc.audio.parts.view import SEARCH_BYTES, View

MP3_FRAME = rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"
XING = re.compile(MP3_FRAME + rb"(?:.{11}|.{19}|.{34})(?:Xing|Info)\0\0\0(.)(.{4})", re.DOTALL)
_HEADER = re.compile(
    rb"(?:RIFF|RF64)....WAVE|FORM....AIF[FC]|fLaC[\0\x80]\0\0\x22|OggS\0\x02\0{8}|\0\0\0.ftyp"
    rb"|\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81|" + XING.pattern,
    re.DOTALL,
)
# What to search for, and how far into a file it may lie: a regular expression searches ten times slower.
_MARKS: dict[bytes, tuple[int, ...]] = {
    **dict.fromkeys((b"ID3", b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"\x1a\x45\xdf\xa3"), (0,)),
    **dict.fromkeys((b"Xing", b"Info"), (13, 21, 36)),
    b"ftyp": (4,),
}


def begins_file(view: View, place: int) -> bool:
    return bool(_HEADER.match(view.at(place, 52))) or after_tag(view, place) > place


def next_file(view: View, start: int, reach: int) -> int:
    """Where the first file from `start` on begins, or else the end. It is not searched for past `reach`."""
    for base in range(start, min(view.size, reach), SEARCH_BYTES):
        places = (
            place - depth
            for mark, depths in _MARKS.items()
            for place in view.places(mark, base, base + SEARCH_BYTES)
            for depth in depths
        )
        if found := [place for place in places if place >= start and begins_file(view, place)]:
            return min(found)
    return view.size

"""The ID3 and APE tags around a recording, which a decoder would take for damaged frames."""

import re

from asc.audio.parts.view import View


def after_tag(view: View, place: int) -> int:
    """Where an ID3v2 tag at `place` ends, or `place` if there is none."""
    head = view.at(place, 10)
    if not re.match(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}", head, re.DOTALL):
        return place
    footer = 10 * bool(head[5] & 0x10)
    end = place + 10 + sum(byte << 7 * digit for digit, byte in enumerate(head[:5:-1])) + footer  # seven bits a byte
    padding = re.match(rb"\0+(?=\xff)", view.at(end, 1 << 13))  # which some programs do not count
    return end + (padding.end() if padding else 0)


def before_tag(view: View, start: int, end: int) -> int:
    """Where an ID3v2 tag that ends at `end` begins, or `end` if there is none."""
    return next((place for place in view.places(b"ID3", start, end) if after_tag(view, place) == end), end)


def without_end_tags(view: View) -> View:
    size = view.size
    if re.match(rb"TAG[^\x01-\x08]{30}", view.at(size - 128, 33)):
        size -= 128
    if (footer := view.at(size - 32, 32)).startswith(b"APETAGEX"):
        size -= int.from_bytes(footer[12:16], "little") + 32 * (footer[23] >> 7)
    return view.within(0, max(0, size))

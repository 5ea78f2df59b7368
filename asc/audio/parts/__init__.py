"""Splitting a file into the recordings that were joined to make it. Decoders stop at the first, or stumble."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from asc.audio.parts import chunks, containers, flac, mp3
from asc.audio.parts.tags import after_tag, without_end_tags
from asc.audio.parts.view import Part, View


def split(path: Path, reach: int) -> list[Part]:
    """The file's parts, without the tags around them. A join is not searched for past `reach` bytes."""
    parts: list[Part] = []
    with path.open("rb") as file:
        whole = View(file, Part(0, path.stat().st_size))
        start, size = 0, without_end_tags(whole).size
        while start < size:
            if (after := after_tag(whole, start)) > start:
                start = after
                continue
            head = whole.at(start, 12)
            measure = next((each for mark, each in _FORMATS.items() if re.match(mark, head, re.DOTALL)), _unknown)
            part = measure(whole.within(start, size), max(0, reach - start))
            end = start + part.end
            parts.append(replace(part, start=start, end=start + without_end_tags(whole.within(start, end)).size))
            start = end
    return parts or [Part(0, whole.size, plain=False)]


def _unknown(view: View, reach: int) -> Part:
    return Part(0, view.size, plain=False)


_FORMATS: dict[bytes, Callable[[View, int], Part]] = {
    chunks.HEADER.pattern: chunks.measure,
    flac.HEADER: flac.measure,
    mp3.HEADER: mp3.measure,
    containers.OGG: containers.measure_ogg,
    containers.MP4: containers.measure_mp4,
    containers.MATROSKA: containers.measure_matroska,
}

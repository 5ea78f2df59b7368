"""What manifests and label files share: times, stretches and labels as people type them."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from asc.errors import UserError, listing

OVERLAP_TOLERANCE = 0.001  # seconds: boundaries that differ by rounding
LATEST_SECONDS = 10_000_000  # 115 days
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.\s'])\d{3}(?:(?P=mark)\d{3})*(?!(?P=mark))[,.]\d+")  # 1,250.5
_WORD = re.compile(r"[^\W\d_]{3}")

Stretch = tuple[float, float, str]  # onset and offset in seconds, label


def parse_times(path: Path, cells: Sequence[tuple[int, str, str]]) -> list[tuple[float, float]]:
    """Seconds from all of a file's (line number, onset, offset). Empty cells give 0 and infinity."""
    cells = [(line, _ungrouped(onset), _ungrouped(offset)) for line, onset, offset in cells]
    texts = [text for _, *pair in cells for text in pair if text]
    # 1,250 is a decimal if the file has others that can be nothing else, or no time without a comma.
    certain = {mark for text in texts if not _THOUSANDS.fullmatch(text) for mark in ",." if mark in text}
    comma_is_decimal = "," in certain or all("," in text for text in texts)
    doubtful = {"."} - certain if comma_is_decimal else {","}

    def seconds(line: int, text: str) -> float:
        if doubtful.intersection(text):
            raise UserError(
                f"{path}, line {line}: the mark in {text} could set off decimals or thousands. "
                "Write every time with a decimal point and no thousands mark, such as 1250.5."
            )
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value <= LATEST_SECONDS:
            raise UserError(
                f"{path}, line {line}: {text!r} is not a time. Give seconds from the start, such as 90.5, "
                f"up to {LATEST_SECONDS:,}."
            )
        return value

    return [(seconds(line, on) if on else 0.0, seconds(line, off) if off else math.inf) for line, on, off in cells]


def _ungrouped(text: str) -> str:
    match = _GROUPED.fullmatch(text)
    return text.replace(match["mark"], "") if match else text


def stretch_id(file_id: str, onset: float, offset: float) -> str:
    if onset == 0 and offset == math.inf:
        return file_id
    return f"{file_id}#{onset:.12g}-{'' if offset == math.inf else f'{offset:.12g}'}"


def conflicts(stretches: Iterable[Stretch]) -> list[str]:
    """Describe the stretches of one file that overlap an earlier one with another label."""
    found = []
    furthest: list[Stretch] = []  # the two that reach furthest with different labels
    for stretch in sorted(stretches):
        onset, offset, label = stretch
        rival = next((other for other in furthest if other[2] != label), None)
        if rival and min(rival[1], offset) - onset > OVERLAP_TOLERANCE:
            found.append(f"{_describe(rival)} overlaps {_describe(stretch)}")
        first, *rest = sorted([*furthest, stretch], key=lambda other: -other[1])
        furthest = [first, *[other for other in rest if other[2] != first[2]][:1]]
    return found


def _describe(stretch: Stretch) -> str:
    onset, offset, label = stretch
    return f"{label!r} ({onset:.12g} s to {'the end' if offset == math.inf else f'{offset:.12g} s'})"


def check_spelling(kind: str, names: Iterable[str], source: Path) -> None:
    """Refuse Dog beside dog. Short symbols, such as the phonemes s and S or the chords Cm7 and CM7, may differ so."""
    spellings = defaultdict(list)
    for name in sorted(set(names)):
        if _WORD.search(name):
            spellings[" ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")].append(name)
    if clashes := [" and ".join(map(repr, same)) for same in spellings.values() if len(same) > 1]:
        raise UserError(f"{source} has {kind} that differ only as typed. Spell each one way:{listing(clashes)}")

"""Times as people type them."""

import math
import re
from collections.abc import Sequence

from asc.errors import UserError

LATEST_SECONDS = 10_000_000  # 115 days
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.\s'])\d{3}(?:(?P=mark)\d{3})*(?!(?P=mark))[,.]\d+")  # 1,250.5
# 0:01:30 or 1:30.5, but not 1:30, which may be a time of day.
_CLOCK = re.compile(r"(?:(\d{1,3}):|(?=.*[.,]))(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")


def parse_times(path: object, cells: Sequence[tuple[int, str, str]]) -> list[tuple[float, float]]:
    """Seconds from all of a file's (line number, onset, offset). Empty cells give 0 and infinity."""
    cells = [(line, _ungrouped(onset), _ungrouped(offset)) for line, onset, offset in cells]
    texts = [text for _, *pair in cells for text in pair if text and ":" not in text]
    # 1,250 is a decimal if the file has others that can be nothing else, or no time without a comma.
    certain = {mark for text in texts if not _THOUSANDS.fullmatch(text) for mark in ",." if mark in text}
    comma_is_decimal = "," in certain or all("," in text for text in texts)
    doubtful = {"."} - certain if comma_is_decimal else {","}

    def seconds(line: int, text: str) -> float:
        if clock := _CLOCK.fullmatch(text):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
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
                f"{path}, line {line}: {text!r} is not a time. Give seconds from the start, "
                f"such as 90.5 or 0:01:30.5, up to {LATEST_SECONDS:,}."
            )
        return value

    return [(seconds(line, on) if on else 0.0, seconds(line, off) if off else math.inf) for line, on, off in cells]


def _ungrouped(text: str) -> str:
    match = _GROUPED.fullmatch(text)
    return text.replace(match["mark"], "") if match else text

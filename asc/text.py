"""Showing a user's labels and file names as text, whatever they hold, and sizes."""

import re


def printable(text: str) -> str:
    """With line breaks, tabs and a terminal's commands spelled out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: repr(match[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """For a message of several lines, which keeps its newlines."""
    return "\n".join(map(printable, text.split("\n")))


def size_text(n_bytes: float) -> str:
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if n_bytes >= unit:
            return f"{n_bytes / unit:.1f} {name}"
    return f"{n_bytes:.0f} B"

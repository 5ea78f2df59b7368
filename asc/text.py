"""Showing a user's labels and file names as text, whatever they hold."""

import re


def printable(text: str) -> str:
    """With line breaks, tabs and a terminal's commands spelled out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)

"""Paths as people type them. Nothing slow is imported, so a command's help stays instant."""

import os
from pathlib import Path

from asc.errors import UserError


def as_path(text: str | os.PathLike[str]) -> Path:
    """A leading ~ is a home folder where one has that name, and otherwise part of the file's name."""
    if text == "":  # as from an unset variable: it would stand for everything beneath the current folder
        raise UserError("A path is empty. Name a file or a folder.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (never raises)

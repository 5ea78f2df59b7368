"""Refusing what cannot fit, before the system kills the process for it."""

import psutil

from asc.errors import UserError


def check_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Only what exceeds all the machine's memory is refused: other programs may give theirs back."""
    if n_bytes > (total := psutil.virtual_memory().total):
        raise UserError(f"{what} need {n_bytes / 1e9:.1f} GB, and this machine has {total / 1e9:.1f} GB. {remedy}")

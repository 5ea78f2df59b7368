"""The error that users see."""

from collections.abc import Collection, Iterable

from asc.text import printable

MOST_LISTED = 200


class UserError(Exception):
    """A mistake in the input. The message names the cause and the remedy, and is shown without a traceback."""


class Unreachable(UserError):
    """A download failed. It would fail for a sweep's other jobs too, so the sweep ends."""


def listing(items: Iterable[object]) -> str:
    """One indented line an item, to end a message with."""
    lines = [f"\n  {printable(str(item))}" for item in items]
    rest = f"\n  and {len(lines) - MOST_LISTED} more" if len(lines) > MOST_LISTED else ""
    return "".join(lines[:MOST_LISTED]) + rest


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise UserError(f"{name}={value} is not valid. Choose from: {', '.join(map(str, choices))}.")


def check_range(name: str, value: object, low: float, high: float, *, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, int if whole else (int, float)) or not low <= value <= high:
        raise UserError(f"{name}={value} is not valid. Give a {'whole ' * whole}number from {low} to {high}.")

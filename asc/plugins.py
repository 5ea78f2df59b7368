"""Finds the class behind a kind that a model file names. A file never decides what is imported."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from asc.errors import UserError


def find_kind(kind: str, built_in: Mapping[str, str], group: str) -> Any:
    """The built-in class of that kind, or else the one that an installed package registers under `group`."""
    if kind in built_in:
        return resolve_name(built_in[kind])
    for entry in entry_points(group=group, name=kind):
        return entry.load()
    raise UserError(f"The kind '{kind}' is not built in. Install the package that registers it under '{group}'.")

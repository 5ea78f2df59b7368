"""Recordings that belong together, and splits that would part them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asc.data.paths import identical_files
from asc.data.recording import Recording
from asc.errors import UserError, listing


def join_groups(recordings: Sequence[Recording]) -> list[Recording]:
    """Merge groups that share a file or identical files. A merged group takes the first of its names."""
    groups_of = defaultdict(set)
    for recording in recordings:
        groups_of[recording.path].add(recording.group)
    links = [groups for groups in groups_of.values() if len(groups) > 1]
    links += [{group for path in copies for group in groups_of[path]} for copies in identical_files(groups_of)]
    merged = _merge(links)
    return [replace(each, group=merged[each.group]) if each.group in merged else each for each in recordings]


def _merge(links: Iterable[set[str]]) -> dict[str, str]:
    """Union-find: each linked name, to the first name that it is linked with, however indirectly."""
    parent: dict[str, str] = {}

    def first(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for link in links:
        heads = {first(name) for name in link}
        parent.update(dict.fromkeys(heads, min(heads)))
    return {name: first(name) for name in parent}


def check_apart(sides: Mapping[str, Sequence[Recording]], source: Path) -> None:
    """Refuse a user's split with a group on several of its named sides. The groups are those of `join_groups`."""
    members: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for side, recordings in sides.items():
        for recording in recordings:
            members[recording.group][side].append(recording.id)
    leaks = [
        f"group {group}: " + "; ".join(f"{_some(ids)} in {side}" for side, ids in by_side.items())
        for group, by_side in members.items()
        if len(by_side) > 1
    ]
    if leaks:
        raise UserError(
            f"{source} puts one file, identical files or one group on both sides of a split, which would inflate the "
            f"scores. Move each group to one side, or give no split and have folds made:{listing(leaks)}"
        )


def _some(ids: Sequence[str], most: int = 10) -> str:
    return ", ".join(ids[:most]) + (f" and {len(ids) - most} more" if len(ids) > most else "")

"""Recordings that belong together, and splits that would part them."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asc.data.choices import Choices
from asc.data.clips import Clip, counted, some
from asc.data.parts import parts_of_recordings
from asc.data.recording import Recording
from asc.data.words import stem
from asc.errors import UserError, listing

OVERRULE = "data.groups=files makes each file a group of its own"


def group_clips(clips: Sequence[Clip], copies: Sequence[list[Path]], choices: Choices) -> tuple[list[str], list[str]]:
    """Each clip's group, and phrases that say what makes the groups."""
    given = [_given(clip, choices.groups) for clip in clips]
    groups = [group or clip.name for group, clip in zip(given, clips, strict=True)]
    labels = {clip.name: clip.annotation.label for group, clip in zip(given, clips, strict=True) if not group}
    parts = parts_of_recordings(labels, choices.groups == "names") if choices.groups in ("auto", "names") else {}
    copy_of = {path: same[0] for same in copies for path in same}
    ties: dict[Hashable, set[str]] = defaultdict(set)
    for clip, own, group in zip(clips, given, groups, strict=True):
        ties[copy_of.get(clip.path, clip.path)].add(group)
        ties["name", stem(clip.name)].add(group)  # x.wav and x.mp3
        if clip.name in parts:
            ties["parts", parts[clip.name]].add(group)
        if own and clip.from_folder:  # yes/anna/ and no/anna/
            ties["subfolder", own.rpartition("/")[2].casefold()].add(group)
    merged = merge(ties.values())

    phrases = []
    if (
        any(own and not clip.from_folder for own, clip in zip(given, clips, strict=True))
        and choices.groups != "folders"
    ):
        phrases.append(f"a value of the column {choices.group_column or 'group'}")
    elif subfolders := sorted({own.rpartition("/")[2] for own in given if own}):
        phrases.append(f"a subfolder, by its name ({some(subfolders, 3)})")
    if parts:
        first = next(iter(parts.values()))
        example = [posixpath.basename(name) for name, start in parts.items() if start == first][:2]
        phrases.append(
            f"files that their names show to be parts of one recording, such as {' and '.join(example)} ({OVERRULE})"
        )
    if labels.keys() - parts.keys():
        phrases.append("a file" if phrases else "a file (data.groups can name a column, folders or names)")
    if copies:
        phrases.append(f"{counted(len(copies), 'set')} of copies, such as {some((path.name for path in copies[0]), 3)}")
    return [merged.get(group, group) for group in groups], phrases


def _given(clip: Clip, grouping: str) -> str:
    if grouping in ("files", "names"):
        return ""
    if grouping == "folders" and not clip.from_folder:
        return posixpath.dirname(clip.name)
    return clip.annotation.group


def join_copies(recordings: Sequence[Recording], copies: Sequence[list[Path]]) -> list[Recording]:
    """Merge the groups that share a file or a copy of one."""
    copy_of = {path: same[0] for same in copies for path in same}
    ties = defaultdict(set)
    for each in recordings:
        ties[copy_of.get(each.path, each.path)].add(each.group)
    merged = merge(ties.values())
    return [replace(each, group=merged[each.group]) if each.group in merged else each for each in recordings]


def merge(links: Iterable[set[str]]) -> dict[str, str]:
    """Union-find: each linked name, to the first name that it is linked with, however indirectly."""
    parent: dict[str, str] = {}

    def first(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for link in links:
        if len(link) > 1:
            heads = {first(name) for name in link}
            parent.update(dict.fromkeys(heads, min(heads)))
    return {name: first(name) for name in parent}


def check_apart(sides: Mapping[str, Sequence[Recording]], source: object) -> None:
    """Refuse a user's split with a group on several of its named sides."""
    members: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for side, recordings in sides.items():
        for recording in recordings:
            members[recording.group][side].append(recording.id)
    leaks = [
        f"group {group}: " + "; ".join(f"{some(ids, 10)} in {side}" for side, ids in by_side.items())
        for group, by_side in members.items()
        if len(by_side) > 1
    ]
    if leaks:
        raise UserError(
            f"{source} puts one recording, its parts or copies, or one group on both sides of a split, which would "
            "inflate the scores. Move each group to one side, or give no split and have folds made. If these files "
            f"have nothing in common, {OVERRULE}:{listing(leaks)}"
        )

"""Finding the groups of recordings, and refusing a split that divides a group."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from asc.data.choices import Choices
from asc.data.clips import Clip, counted, some
from asc.data.grouping.parts import parts_of_recordings, speakers_in_names
from asc.data.grouping.versions import names_a_version, versions_of_sounds
from asc.data.recording import Recording
from asc.data.words import stem
from asc.errors import UserError, listing

OVERRULE = "data.groups=files makes each file a group of its own"


def group_clips(clips: Sequence[Clip], copies: Sequence[list[Path]], choices: Choices) -> tuple[list[str], list[str]]:
    """Each clip's group, and phrases that say what makes the groups."""
    stated = [_stated_group(clip, choices.groups) for clip in clips]
    in_no_column = (clip for own, clip in zip(stated, clips, strict=True) if clip.from_folder or not own)
    versions = versions_of_sounds(_label_of_files(in_no_column)) if choices.groups != "files" else {}
    if choices.groups == "auto":  # a folder such as dog/augmented/ is not a group
        stated = [
            "" if clip.name in versions and names_a_version(own.rpartition("/")[2]) else own
            for own, clip in zip(stated, clips, strict=True)
        ]
    groups = [group or clip.name for group, clip in zip(stated, clips, strict=True)]
    labels = _label_of_files(clip for group, clip in zip(stated, clips, strict=True) if not group)
    parts = _parts(labels, versions, choices.groups)
    speakers = speakers_in_names(labels, parts) if choices.groups in ("auto", "names") else {}
    original_of = {path: same[0] for same in copies for path in same}
    links: dict[Hashable, set[str]] = defaultdict(set)  # the groups that have something in common
    for clip, own, group in zip(clips, stated, groups, strict=True):
        links[original_of.get(clip.path, clip.path)].add(group)
        links["name", stem(clip.name)].add(group)  # x.wav and x.mp3
        for kind, shared in (("versions", versions), ("parts", parts), ("speaker", speakers)):
            if clip.name in shared:
                links[kind, shared[clip.name]].add(group)
        if own and clip.from_folder:  # yes/anna/ and no/anna/
            links["subfolder", own.rpartition("/")[2].casefold()].add(group)
    merged = merge(links.values())

    phrases = []
    has_column = any(own and not clip.from_folder for own, clip in zip(stated, clips, strict=True))
    if has_column and choices.groups != "folders":
        phrases.append(f"a value of the column {choices.group_column or 'group'}")
    elif subfolders := sorted({own.rpartition("/")[2] for own in stated if own}):
        phrases.append(f"a subfolder, by its name ({some(subfolders, 3)})")
    for found, kind in ((parts, "parts of one recording"), (versions, "versions of one sound")):
        if found:
            phrases.append(f"files that their names show to be {kind}, such as {_example(found)} ({OVERRULE})")
    if speakers:
        examples = some(sorted(set(speakers.values())), 3)
        phrases.append(f"files of any class with one speaker or place in their names ({examples})")
    if labels.keys() - parts.keys() - versions.keys() - speakers.keys():
        phrases.append("a file" if phrases else "a file (data.groups can name a column, folders or names)")
    if copies:
        phrases.append(f"{counted(len(copies), 'set')} of copies, such as {some((path.name for path in copies[0]), 3)}")
    return [merged.get(group, group) for group in groups], phrases


def _label_of_files(clips: Iterable[Clip]) -> dict[str, str]:
    """Each file's label. Of several it is the first in the alphabet, so that the order of rows changes nothing."""
    labels: dict[str, str] = {}
    for clip in clips:
        labels[clip.name] = min(clip.annotation.label, labels.get(clip.name, clip.annotation.label))
    return labels


def _parts(labels: Mapping[str, str], versions: Mapping[str, str], grouping: str) -> dict[str, str]:
    """The versions of a sound count as one file: aug_dog_1 and aug_dog_2 are no parts of a recording aug_dog."""
    if grouping not in ("auto", "names"):
        return {}
    found = parts_of_recordings({versions.get(name, name): own for name, own in labels.items()}, grouping == "names")
    return {name: found[plain] for name in labels if (plain := versions.get(name, name)) in found}


def _example(found: Mapping[str, str]) -> str:
    """Two files that belong together, without the folders that they share."""
    first = next(iter(found.values()))
    names = [name for name, own in found.items() if own == first][:2]
    shared = posixpath.commonprefix(names).rfind("/") + 1
    return " and ".join(name[shared:] for name in names)


def _stated_group(clip: Clip, grouping: str) -> str:
    if grouping in ("files", "names"):
        return ""
    if grouping == "folders" and not clip.from_folder:
        return posixpath.dirname(clip.name)
    return clip.annotation.group


def merge(links: Iterable[set[str]]) -> dict[str, str]:
    """Union-find: maps each linked name to the smallest name that it is linked with, directly or not."""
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

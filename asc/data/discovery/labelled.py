"""The clips that label files give. One source's files may label another's recordings."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from asc.data.choices import Choices
from asc.data.clips import Clip
from asc.data.discovery.label_search import LabelFiles, NamedAfter, search
from asc.data.discovery.matching import Recordings
from asc.data.labels.annotation import Annotation, LabelFile, Stretch, join_overlaps
from asc.data.labels.reading import read_label_file
from asc.data.paths import Inventory
from asc.data.recording import check_classes
from asc.data.words import split_among
from asc.errors import UserError, listing
from asc.iterables import index_by

DECLARED = ("meta.csv", "meta.tsv")  # a folder's manifest, beside which no other file gives labels


@dataclass(frozen=True)
class Source:
    """One of the folders or label files that `data.root` names."""

    root: Path
    prefix: str  # before the ids of its files
    inventory: Inventory | None  # of a folder

    @property
    def folder(self) -> Path:
        return self.root if self.inventory else self.root.parent

    def manifest(self, layout: str) -> Path | None:
        """The one file that gives all its labels, if it has such a file."""
        if self.inventory is None:
            return self.root
        found = [self.inventory.others[name] for name in DECLARED if name in self.inventory.others]
        return found[0] if found and layout in ("auto", "manifest") else None


class _Matched(NamedTuple):
    file: LabelFile
    is_beside: bool  # whether the file is named after a recording
    clips: list[Clip]

    @property
    def title(self) -> str:
        return f"{self.file.path.stem} {self.file.sheet}"


def read_labelled(sources: Sequence[Source], choices: Choices) -> LabelFiles:
    folders = [(each.prefix, each.inventory.recordings) for each in sources if each.inventory]
    ids = {path: prefix + name for prefix, paths in folders for name, path in paths.items()}
    in_folders = Recordings(ids.keys)
    found, read = LabelFiles(), []
    for source in sources:
        recordings = in_folders if source.inventory else _recordings_near(source.root, ids, choices.spectrograms)
        for file, own in _label_files(source, recordings, choices, found):
            if not choices.several_labels:  # lists of labels are not yet split
                check_classes(each.label or None for each in file.annotations)  # before any file is looked for
            if not (resolved := _resolve_names(file, own, source, recordings, ids)):
                why = f"{file.path} names no recording, and none is named like it. Name both alike."
                found.suspects[file.path] = why
                continue
            found.described.update(path for pairs in resolved.values() for _, path in pairs)
            rows = file.annotations
            if choices.several_labels:  # recordings without events teach what is not a class
                rows = [*rows, *file.empty_rows] or [Annotation("")]
            clips = [Clip(*pair, each, file.path) for each in rows for pair in resolved[each.recording]]
            read.append(_Matched(file, bool(own), clips))
    _check_agreement(read)
    if choices.layout == "auto":
        _check_one_version(read)
    return replace(found, files=[each.file for each in read], clips=[*_listed_clips(read), *_joined_clips(read)])


def _recordings_near(label_file: Path, ids: Mapping[Path, str], spectrograms: bool) -> Recordings:
    return Recordings(lambda: [*Inventory(label_file.parent).keep_one_kind(spectrograms).recordings.values(), *ids])


def _label_files(source: Source, recordings: Recordings, choices: Choices, found: LabelFiles) -> list[NamedAfter]:
    if path := source.manifest(choices.layout):
        files = read_label_file(path, choices.label, choices.group_column, may_overlap=choices.several_labels)
        if not any(file.annotations for file in files):
            raise UserError(f"{path} has no rows with labels. Add a row for each recording.")
        return [(file, [] if file.is_manifest else recordings.named_by(path)) for file in files]
    if source.inventory is None or choices.layout in ("folders", "subfolders"):
        return []
    try:
        return search(source.inventory, recordings, choices, found)
    except UserError as error:
        raise UserError(
            f"{error}\nTo ignore all label files and take folders as classes: data.layout=folders."
        ) from error


def _resolve_names(
    file: LabelFile, own: list[Path], source: Source, recordings: Recordings, ids: Mapping[Path, str]
) -> dict[str, list[tuple[str, Path]]]:
    """For each name in a label file, the id and the path of the files that it stands for."""
    if not file.is_manifest:
        named = [(ids.get(path) or source.prefix + path.relative_to(source.folder).as_posix(), path) for path in own]
        return {"": named} if named else {}
    start = source.prefix + file.path.parent.relative_to(source.folder).as_posix()

    def identified(name: str, path: Path) -> tuple[str, Path]:
        if name.startswith("../") and (plain := Path(os.path.normpath(path))) in ids and plain.samefile(path):
            path = plain
        return ids.get(path) or posixpath.normpath(posixpath.join(start, name)), path

    listed = recordings.listed_in(file.path, [*(each.recording for each in file.annotations), *file.eventless])
    return {written: [identified(*pair) for pair in pairs] for written, pairs in listed.items()}


def _listed_clips(read: Sequence[_Matched]) -> Iterator[Clip]:
    """Manifests such as train.csv and test.csv give their rows a side. So does test.csv beside any other."""
    manifests = [each for each in read if not each.is_beside]
    titles = {each.title for each in manifests}
    tests = {title: side for title, side in split_among([*titles, "train"]).items() if side == "test"}
    sides = split_among(titles) or (tests if titles - tests.keys() else {})
    for each in manifests:
        side = sides.get(each.title)
        for clip in each.clips:
            yield clip if side is None or clip.annotation.side is not None else clip.on_side(side)


def _joined_clips(read: Sequence[_Matched]) -> Iterator[Clip]:
    """Join the labels of all the files that are named after one recording."""
    clips = (clip for each in read if each.is_beside for clip in each.clips)
    for own in index_by(clips, lambda clip: clip.path).values():
        yield from (own[0]._replace(annotation=each) for each in join_overlaps(clip.annotation for clip in own))


def _check_agreement(read: Sequence[_Matched]) -> None:
    """Refuse a manifest that labels a recording differently from another label file."""
    if len(read) < 2 or all(each.is_beside for each in read):
        return
    stretches: dict[Path, dict[str, set[Stretch]]] = defaultdict(lambda: defaultdict(set))
    for each in read:
        origin = "its own label file" if each.is_beside else f"{each.file.path} {each.file.sheet}".strip()
        for clip in each.clips:
            stretches[clip.path][origin].add(clip.annotation.stretch)
    differing = [
        f"{path}: {' and '.join(own)}" for path, own in stretches.items() if len({*map(frozenset, own.values())}) > 1
    ]
    if differing:
        raise UserError(
            "Several label files describe the same recordings differently. Name the right one in data.root, or choose "
            f"a kind with data.layout=manifest or data.layout=annotations:{listing(differing)}"
        )


def _check_one_version(read: Sequence[_Matched]) -> None:
    """Refuse files that label the same events differently, as two versions or two annotators' files do."""
    beside = (each for each in read if each.is_beside and each.clips)
    differing = [
        f"{one.path} and {other.path}"
        for same in index_by(beside, lambda each: each.clips[0].path).values()
        for one, other in combinations((each.file for each in same), 2)
        if _are_versions(join_overlaps(one.annotations), join_overlaps(other.annotations))
    ]
    if differing:
        raise UserError(
            "Several label files describe the same events differently. Keep one for each recording, or set "
            f"data.layout=mixed to add them up:{listing(differing)}"
        )


def _are_versions(one: list[Annotation], other: list[Annotation]) -> bool:
    share_events = len(join_overlaps([*one, *other])) < len(one) + len(other)
    return share_events and [each.stretch for each in one] != [each.stretch for each in other]

"""The layouts of published datasets. Their folds stay as they are, so that scores compare with the literature."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from asc.data.assembly import assemble
from asc.data.choices import Choices
from asc.data.clips import Clip
from asc.data.discovery.accounting import note_unused
from asc.data.grouping.groups import check_apart, group_clips
from asc.data.labels.annotation import Annotation
from asc.data.paths import Inventory
from asc.data.published.dcase import SETUP, read_dcase
from asc.data.published.freesound import ESC50_TABLE, URBANSOUND_TABLE, read_esc50, read_urbansound
from asc.data.recording import Dataset, Understood
from asc.data.sounds import Survey
from asc.data.words import Side
from asc.errors import UserError

# By the list that marks each.
PUBLISHED: dict[str, tuple[str, Callable[[Path], Dataset]]] = {
    SETUP: ("the layout of DCASE", read_dcase),
    ESC50_TABLE: ("the layout of ESC-50", read_esc50),
    URBANSOUND_TABLE: ("the layout of UrbanSound8K", read_urbansound),
}


def read_published(root: Path, marker: str, choices: Choices, cache_dir: Path | None, trusted: bool) -> Dataset:
    """Unless they are `trusted`, lists in DCASE's layout may be a user's own, and are checked."""
    name, read = PUBLISHED[marker]
    is_checked = marker == SETUP and not trusted
    fixed = replace(choices, groups="auto") if is_checked and not choices.group_column else choices
    fixed.check_unused(name)
    dataset, understood = read(root), Understood([name])
    if not trusted:
        _note_unused(dataset, root, marker, "", understood)
    if not dataset.folds:
        return assemble(_clips(dataset, root, "", {}), str(root), choices, cache_dir, understood)
    if is_checked:
        _check_folds(dataset, root, choices, cache_dir)
    return replace(dataset, understood=replace(understood, groups=["a recording or a location"], folds=["as listed"]))


def published_clips(root: Path, marker: str, prefix: str, understood: Understood) -> list[Clip]:
    """A published dataset as one source among others."""
    name, read = PUBLISHED[marker]
    dataset = read(root)
    understood.layout.append(f"{name} in {prefix}")
    _note_unused(dataset, root, marker, prefix, understood)
    if max(Counter(each.id for split in dataset.folds.values() for each in split.test).values(), default=1) > 1:
        raise UserError(f"{root} tests some recordings in several folds, so it cannot be joined with other sources.")
    sides: dict[str, Side] = {}
    for fold, split in dataset.folds.items():
        if len(dataset.folds) == 1:
            sides |= {each.id: "train" for each in split.train} | {each.id: "test" for each in split.test}
        else:
            sides |= {each.id: fold for each in split.test}
    return _clips(dataset, root, prefix, sides)


def _clips(dataset: Dataset, root: Path, prefix: str, sides: dict[str, Side]) -> list[Clip]:
    """With `sides`, only the recordings that have a side. A group on several sides is divided, as published."""
    clips = []
    for each in dataset.recordings:
        if not sides or each.id in sides:
            group = f"{prefix}{each.group} ({sides[each.id]})" if sides else each.group
            annotation = Annotation(
                each.label or "", group=group * (each.group != each.id), side=sides.get(each.id), tags=each.tags
            )
            clips.append(Clip(prefix + each.id, each.path, annotation, root))
    return clips


def _note_unused(dataset: Dataset, root: Path, marker: str, prefix: str, understood: Understood) -> None:
    inventory = Inventory(root)
    lists = {path for name, path in inventory.others.items() if name.startswith((marker, "meta."))}
    note_unused(inventory, prefix, {*lists, *(each.path for each in dataset.recordings)}, understood)


def _check_folds(dataset: Dataset, root: Path, choices: Choices, cache_dir: Path | None) -> None:
    if not any(split.train for split in dataset.folds.values()):
        return
    clips = _clips(dataset, root, "", {})
    groups, _ = group_clips(clips, Survey((clip.path for clip in clips), cache_dir).copies(), choices)
    grouped = {each.id: replace(each, group=group) for each, group in zip(dataset.recordings, groups, strict=True)}
    for fold, split in dataset.folds.items():
        train, test = ([grouped[each.id] for each in side] for side in (split.train, split.test))
        check_apart({"train": train, "test": test}, f"Fold {fold} of {root}")

"""The DCASE layout: lists under evaluation_setup/, as the TUT and TAU datasets have them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from asc.data.classes import check_labels
from asc.data.labels.columns import plain
from asc.data.labels.tables import DELIMITERS, EVENT, split_cells
from asc.data.labels.text_files import read_lines, trim
from asc.data.paths import check_present, locate
from asc.data.recording import Dataset, Recording, Split
from asc.errors import UserError, listing

SETUP = "evaluation_setup"
_LIST = re.compile(r"(?:fold(\d+)_)?(train|test|evaluate)\.(?:txt|csv)")
_NAME_THE_LISTS = "name those of one fold, as in data.root=[fold1_train.txt,fold1_evaluate.txt]"
_COLUMNS = ("filename", "scenelabel", "identifier", "sourcelabel")
_TUT_NAME = re.compile(r"(?:.*/)?([^/]+)_\d+_\d+\.\w+")  # recording_start_end
_TAU_NAME = re.compile(r"(?:.*/)?[^-/]+-([^-/]+)-(\d+)-\d+(?:-\d+)?-([a-z]\w*)\.\w+")  # scene-city-location-clip-device


def read_dcase(root: Path) -> Dataset:
    """The folds as listed, if any are. An evaluation set has one fold, with nothing to train on."""
    lists: dict[int, dict[str, Path]] = {}
    others = []
    for path in sorted((root / SETUP).iterdir()):
        if match := _LIST.fullmatch(path.name):
            lists.setdefault(int(match[1] or 1), {})[match[2]] = path
        elif _LIST.search(path.name):
            others.append(path)
    if others and not lists:  # their split would be lost
        raise UserError(
            f"{root / SETUP} has no fold1_train.txt. Rename its lists, or {_NAME_THE_LISTS}:{listing(others)}"
        )
    meta = filter(Path.is_file, (root / "meta.txt", root / "meta.csv"))
    recordings, ids = _read_lists(root, [*meta, *(path for fold in sorted(lists) for path in lists[fold].values())])
    if not recordings:
        raise UserError(f"{root / SETUP} lists no recordings. It needs fold1_train.txt and fold1_evaluate.txt.")
    check_labels((recording.label for recording in recordings.values()), root)
    check_present((recording.path for recording in recordings.values()), root)
    folds = {}
    for fold in sorted(lists):
        parts = {part: [recordings[name] for name in sorted(ids[path])] for part, path in lists[fold].items()}
        test = parts.get("evaluate") or parts.get("test")
        if not test:
            raise UserError(f"{root / SETUP} lists nothing to test in fold {fold}. Add fold{fold}_evaluate.txt.")
        folds[fold] = Split(parts.get("train", []), test)
        check_fold(folds[fold], f"Fold {fold} of {root}")
    if not folds:
        check_fold(Split(list(recordings.values()), []), str(root))
    return Dataset(list(recordings.values()), folds)


def check_fold(split: Split, name: str) -> None:
    """Refuse a file on both sides, and missing labels. The test side may have no labels at all."""
    if both := {each.id for each in split.train} & {each.id for each in split.test}:
        raise UserError(f"{name} both trains and tests on these files. Keep each in one list:{listing(sorted(both))}")
    labelled = [*split.train, *split.test] if any(each.label for each in split.test) else split.train
    if lacking := [each.id for each in labelled if each.label is None]:
        raise UserError(f"{name} has files without a label. Add it to their rows, after a tab:{listing(lacking)}")


def _read_lists(root: Path, paths: Iterable[Path]) -> tuple[dict[str, Recording], dict[Path, set[str]]]:
    """The recordings of all the lists by their ids, and the ids in each list."""
    locate_once = cache(partial(locate, root))
    recordings: dict[str, Recording] = {}
    ids: dict[Path, set[str]] = {path: set() for path in paths}
    for path in ids:
        for line, (written, label, location, device) in _rows(path):
            name, file = locate_once(written)
            ids[path].add(name)
            if name not in recordings:
                recordings[name] = _recording(name, file, label, location, device)
            elif label and not recordings[name].label:
                recordings[name] = replace(recordings[name], label=label)
            elif label and label != recordings[name].label:
                raise UserError(
                    f"{path}, line {line}: {name} is labelled {label!r}, but elsewhere {recordings[name].label!r}. "
                    "Give it one label in all the lists."
                )
    return dict(sorted(recordings.items())), ids


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Cells in the order of _COLUMNS. The TAU lists have a header, and the TUT lists have none."""
    lines = read_lines(path)
    first = next(filter(trim, lines), "")
    if EVENT.search("\n".join(lines[:100])):
        raise UserError(f"{path} lists events with their times, not scenes. To use such lists, {_NAME_THE_LISTS}.")
    rows = split_cells(path, lines, next((mark for mark in DELIMITERS if mark in first), "\t"))
    top = list(islice(rows, 1))
    header = top[0][1] if top else []
    names = list(map(plain, header))
    if _COLUMNS[0] not in names:
        header, names, rows = [], list(_COLUMNS), chain(top, rows)
    elif _COLUMNS[1] not in names and (unknown := set(names) - {"", *_COLUMNS}):  # its labels would be dropped
        raise UserError(f"{path} has a column {min(unknown)!r} and none named scene_label. Rename or remove it.")
    pick = itemgetter(*(names.index(column) if column in names else -1 for column in _COLUMNS))
    empty = [""] * len(names)
    return ((line, list(pick(cells + empty))) for line, cells in rows if cells != header)


def _recording(name: str, path: Path, label: str, location: str, device: str) -> Recording:
    tags = {}
    if match := _TAU_NAME.fullmatch(name):
        tags["city"] = match[1]
        location, device = location or f"{match[1]}-{match[2]}", device or match[3]
    elif not location and (match := _TUT_NAME.fullmatch(name)):
        location = match[1]
    if device:
        tags["device"] = device
    return Recording(name, path, label or None, location or name, tags=tags)

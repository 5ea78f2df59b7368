"""A folder per class, on its own or within the folders of a split."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from asc.data.clips import some
from asc.data.grouping.versions import names_a_version
from asc.data.labels.annotation import Annotation
from asc.data.words import Side, is_generic, side_named, split_in_paths, words
from asc.errors import UserError

_UNLABELLED = re.compile(
    r"(un|not?[ _-]?)(labell?ed|labels?|sorted|annotated|classified)([ _-]?(data|set|audio|files|clips))?"
    r"|to[ _-]?(do|label|sort|predict|classify)",
    re.IGNORECASE,
)
_PLACE = re.compile(
    r"(site|location|place|station|plot|recorder|device|mic|day|session|batch|part|speaker|spk|subject)[ _-]?\w{1,3}"
    r"|(19|20)\d\d([ _.-]?\d\d){0,2}|raw|original|processed|augmented",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?!class|label|categ|species|type)[a-z]{2,}[ _-]?\d+", re.IGNORECASE)  # id_00, Actor_01
_SET_ASIDE = re.compile(r"old|trash|backups?|bak|archived?|deleted|discarded|te?mp|copy|(new|untitled) folder")
_INVALID = re.compile(r"(in|no[nt][ _-]?)valid")
_AGES = frozenset({"new", "young", "adult", "adults", "child", "children", "teen", "middle", "juvenile", "modern"})


def holds_unlabelled(name: str) -> bool:
    """Whether a recording lies in a folder whose name says that it has no label."""
    return any(map(_UNLABELLED.fullmatch, name.split("/")[:-1]))


def class_folders(root: Path, names: Sequence[str], layout: str) -> dict[str, Annotation]:
    """The class, group and side of each recording beneath `root` that has a class, or lies in a test folder."""
    paths = {name: name.split("/")[:-1] for name in names if "/" in name and not holds_unlabelled(name)}
    sides = _take_split(root, paths, layout)
    while (tops := {folders[0] for folders in paths.values() if folders}) and _are_wrappers(tops, paths):
        paths = {name: folders[1:] for name, folders in paths.items()}
    if layout == "subfolders":
        paths = {name: folders[1::-1] if len(folders) > 1 else [] for name, folders in paths.items()}
    elif layout == "auto":
        _check_classes(root, paths)
    generic = {folder for folder in {each for folders in paths.values() for each in folders[1:]} if is_generic(folder)}
    found = {}
    for name, folders in paths.items():
        subfolder = next((each for each in folders[1:] if each not in generic and each != folders[0]), None)
        if folders or name in sides:
            label = folders[0] if folders else ""
            found[name] = Annotation(label, group=f"{label}/{subfolder}" if subfolder else "", side=sides.get(name))
    return found


def _are_wrappers(tops: set[str], paths: Mapping[str, list[str]]) -> bool:
    """Whether folders such as data/, or a train/ that stands alone, only hold the class folders."""
    has_subfolders = any(len(folders) > 1 for folders in paths.values())
    if len(tops) > 1:
        return has_subfolders and all(map(is_generic, tops))
    return all(is_generic(top) or (has_subfolders and side_named(top) is not None) for top in tops)


def _are_classes(sides: Mapping[str, Side], paths: Mapping[str, list[str]], layout: str) -> bool:
    """Whether folders with a side's word in their names are classes, as train_horn and test_tone are beside bus."""
    if any(len(folders) > 1 for folders in paths.values()):
        return False
    has_others = any(folders[0] not in sides for folders in paths.values())
    return layout == "folders" or (has_others and all(side_named(name) in (None, "train") for name in sides))


def _take_split(root: Path, paths: dict[str, list[str]], layout: str) -> dict[str, Side]:
    """Each recording's side, if folders name a split. Those folders, and any one that wraps them, leave `paths`."""
    depth, sides = split_in_paths(list(paths.values()))
    if not sides or _are_classes(sides, paths, layout):
        return {}
    if outside := sorted(
        {"/".join(own[: depth + 1]) for own in paths.values() if sides.keys().isdisjoint(own[depth : depth + 1])}
    ):
        inside = sorted(
            {root.joinpath(*own[: depth + 1]) for own in paths.values() if sides.keys() & own[depth : depth + 1]}
        )
        raise UserError(
            f"In {root} the folders {', '.join(sorted(sides))} are parts of a split, and these are not: "
            f"{some(outside)}. "
            f"Move them into a part, or name the parts alone: data.root=[{','.join(map(str, inside))}]"
        )
    wrappers = next((at for at in range(depth) if len({own[at] for own in paths.values()}) > 1), depth)
    side_of = {name: sides[folders[depth]] for name, folders in paths.items()}
    paths.update({name: [*folders[wrappers:depth], *folders[depth + 1 :]] for name, folders in paths.items()})
    return side_of


def _is_place(folder: str) -> bool:
    return bool(_PLACE.fullmatch(folder) or _NUMBERED.fullmatch(folder)) or names_a_version(folder)


def _set_aside(folders: Collection[str]) -> list[str]:
    """Those that look like leftovers beside two or more classes: trash, old_2023, or "dog - Copy" beside dog."""
    names = {folder: " ".join(filter(str.isalpha, words(folder))) for folder in folders}
    others = " ".join(name for name in names.values() if not _SET_ASIDE.fullmatch(name))
    has_ages = not _AGES.isdisjoint(others.split())  # old is a class beside young
    found = []
    for folder, name in names.items():
        start, _, last = name.rpartition(" ")
        ending = last if start in names.values() else name
        if _SET_ASIDE.fullmatch(ending) and not (ending == "old" and has_ages):
            found.append(folder)
    return found if len(folders) - len(found) > 1 else []


def _check_classes(root: Path, paths: Mapping[str, list[str]]) -> None:
    """Refuse folders that are more likely something else than classes."""
    subfolders: dict[str, set[str]] = defaultdict(set)
    for folders in filter(None, paths.values()):
        subfolders[folders[0]].update(folders[1:2])
    overrule = "If they are classes, set data.layout=folders."
    tops = {top.casefold() for top in subfolders}
    # "train" is also an acoustic scene, and "valid" is a class beside "invalid".
    classes = {"train", "valid"} if any(map(_INVALID.fullmatch, tops)) else {"train"}
    if parts := [top for top in subfolders if side_named(top) is not None and top.casefold() not in classes]:
        raise UserError(
            f"In {root} the folders {some(parts)} are named like parts of a split, not like classes. "
            f"Keep just train and test, each with a folder per class, or set data.root to one part. {overrule}"
        )
    if nested := [
        f"{top}/{sub}"
        for top, own in subfolders.items()
        for sub in sorted(own)
        if sub.casefold() in tops - {top.casefold()}
    ]:
        holder = root / nested[0].partition("/")[0]
        raise UserError(
            f"In {root} some folders hold class folders of their own: {some(nested)}. To train on both, "
            f"set data.root=[{root},{holder}]. {overrule}"
        )
    if leftovers := _set_aside(subfolders):
        raise UserError(
            f"In {root} the folders {some(leftovers)} look like files that were set aside, not like classes. "
            f"Move them out of it, or start their names with a dot to hide them. {overrule}"
        )
    inner = set().union(*subfolders.values())
    are_shared = sum(map(len, subfolders.values())) > len(inner) > 1
    if are_shared and all(map(_is_place, tops)) and not any(map(_PLACE.fullmatch, inner)):
        raise UserError(
            f"In {root} the folders {some(subfolders)} look like places or versions, and their subfolders like "
            f"the classes: {some(sorted(inner))}. Set data.layout=subfolders for these classes, or "
            "data.layout=folders for the outer ones."
        )

"""From a user's sources to clips. Every recording is used or named, and no label is guessed."""

import math
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from asc.data.choices import Choices
from asc.data.clips import Clip, some
from asc.data.discovery.accounting import note_label_files, note_unused
from asc.data.discovery.folders import class_folders, holds_unlabelled
from asc.data.discovery.label_search import LabelFiles
from asc.data.discovery.labelled import Source, read_labelled
from asc.data.discovery.split_lists import with_listed_sides
from asc.data.labels.annotation import Annotation, LabelFile
from asc.data.labels.reading import FORMATS
from asc.data.paths import Inventory
from asc.data.recording import Understood
from asc.data.words import is_background, side_named, split_among
from asc.errors import UserError, listing

ACCEPTED_DATA = (
    f"a folder per class; recordings with {FORMATS}; or the folder of a DCASE, ESC-50 or UrbanSound8K dataset"
)
_MAY_OVERRULE_FOLDERS = ("meta", "metadata")


def collect(sources: Sequence[Source], choices: Choices, understood: Understood) -> list[Clip]:
    """The clips from label files, then from class folders for the other recordings, if that is unambiguous."""
    labelled = read_labelled(sources, choices)
    note_label_files(labelled.files, understood)
    clips = list(labelled.clips)
    for source in sources:
        if (inventory := source.inventory) is None:
            if source.root in labelled.suspects:
                raise UserError(labelled.suspects[source.root])
            continue
        rest = [name for name, path in inventory.recordings.items() if path not in labelled.described]
        _check_all_is_read(inventory, labelled, choices.layout, bool(rest))
        if choices.several_labels and is_background(source.root.name):
            clips += [
                Clip(source.prefix + name, inventory.recordings[name], Annotation(source.root.name)) for name in rest
            ]
        elif not source.manifest(choices.layout) and _folders_are_classes(inventory, rest, labelled, choices):
            found = class_folders(inventory.root, rest, choices.layout)
            if any(each.label for each in found.values()):
                understood.layout.append("class folders" + f" in {source.prefix}" * bool(source.prefix))
                clips += [Clip(source.prefix + name, inventory.recordings[name], each) for name, each in found.items()]
            elif found and not labelled.files:
                raise UserError(
                    f"{source.root} has recordings outside a class's folder. Move each into one, or list their labels "
                    f"in a manifest. If these folders are classes, set data.layout=folders:{listing(found)}"
                )
    clips, lists = with_listed_sides(clips, labelled.lists, understood)
    used = {*(clip.path for clip in clips), *lists, *(file.path for file in labelled.files if file.annotations)}
    for source in sources:
        if source.inventory:
            _check_gives_clips(source.inventory, used, labelled, choices.layout)
            note_unused(source.inventory, source.prefix, used.union(file.path for file in labelled.files), understood)
    _check_choices_apply(choices, labelled)
    return clips


def _check_all_is_read(inventory: Inventory, labelled: LabelFiles, layout: str, lacks_labels: bool) -> None:
    """Refuse dead links, which may be classes, and unreadable files that may hold labels."""
    root = inventory.root
    if inventory.dead_links:
        raise UserError(
            f"{root} has links to what is not there. Mend or remove them, or connect their disk:"
            f"{listing(inventory.dead_links.values())}"
        )
    suspects = [why for path, why in labelled.suspects.items() if path.is_relative_to(root)]
    if suspects and (not labelled.files or (lacks_labels and layout == "auto")):
        remedy = (
            "mixed (or manifest, or annotations) to go on without them"
            if labelled.files
            else "folders to take folders as classes"
        )
        raise UserError(
            f"{root} has files that may hold labels, and that cannot be used. "
            f"Mend them, or set data.layout={remedy}:{listing(suspects)}"
        )


def _folders_are_classes(inventory: Inventory, rest: Sequence[str], labelled: LabelFiles, choices: Choices) -> bool:
    """Whether the `rest`, which no label file describes, take their folders as classes or are left out."""
    if choices.layout != "auto":
        return choices.layout not in ("manifest", "annotations")
    if len(rest) == len(inventory.recordings):
        return True
    labels = {clip.annotation.label for clip in labelled.clips}
    top = _top_folders([name for name in inventory.recordings if not holds_unlabelled(name)])
    _check_folders_agree(inventory, top, labelled.clips, labels)
    _check_no_detections(inventory, top, labelled.files)
    sizes, lacking = Counter(top.values()), Counter(top[name] for name in rest if top.get(name))
    doubtful = sorted(each for each, count in lacking.items() if 2 * count > sizes[each] and side_named(each) != "test")
    if choices.several_labels:
        labels |= set(filter(is_background, lacking))
    if not doubtful or labels.issuperset(lacking):
        return bool(doubtful)
    kind = "manifest" if all(file.is_manifest for file in labelled.files) else "annotations"
    raise UserError(
        f"{inventory.root} has label files ({some((file.path.name for file in labelled.files), 3)}), but most "
        f"recordings in these folders have no label in them: {some(doubtful)}. If the folders are classes, "
        f"set data.layout=mixed to use both. To leave those recordings out, set data.layout={kind}."
    )


def _top_folders(names: Sequence[str]) -> dict[str, str]:
    """Each file's folder at the first depth where they differ, or "" for a file that lies above that."""
    depth = posixpath.commonprefix(list(names)).count("/")
    return {name: "".join(name.split("/")[:-1][depth : depth + 1]) for name in names}


def _check_folders_agree(inventory: Inventory, top: Mapping[str, str], clips: Sequence[Clip], labels: set[str]) -> None:
    """A list that lies among class folders may be older than they are, or hold a model's predictions."""
    classes = labels - set(split_among(top.values()))
    named = {path: classes & {top.get(name), path.parent.name} for name, path in inventory.recordings.items()}
    differing = [
        f"{name} is {annotation.label!r} in {label_file.name}"
        for name, path, annotation, label_file, _ in clips
        if annotation.offset == math.inf and label_file and label_file.stem not in _MAY_OVERRULE_FOLDERS
        if named.get(path) and annotation.label and annotation.label not in named[path]
    ]
    if differing:
        raise UserError(
            f"In {inventory.root} a manifest and the class folders disagree. Choose with data.layout=manifest or "
            f"data.layout=folders, or with data.layout=mixed let the manifest correct the folders:{listing(differing)}"
        )


def _check_no_detections(inventory: Inventory, top: Mapping[str, str], files: Sequence[LabelFile]) -> None:
    """BirdNET leaves its detections beside the recordings, which may lie in class folders."""
    detections = [file.path for file in files if ".birdnet." in file.path.name.casefold()]
    detections = [path for path in detections if path.is_relative_to(inventory.root)]
    if detections and len(set(top.values()) - {""}) > 1:
        raise UserError(
            f"In {inventory.root} these label files hold a model's detections. To learn them, set data.layout=mixed. "
            f"To take the folders as classes, set data.layout=folders:{listing(detections)}"
        )


def _check_gives_clips(inventory: Inventory, used: set[Path], labelled: LabelFiles, layout: str) -> None:
    own = {*inventory.recordings.values(), *inventory.others.values()}
    if used.isdisjoint(own):
        if any(file.path in own for file in labelled.files):
            raise UserError(
                f"The label files in {inventory.root} are empty. Label some stretches, and export them again."
            )
        lacking = "labels" if inventory.recordings else "recordings"
        lacking += f" that data.layout={layout} takes" * (layout != "auto")
        raise UserError(f"{inventory.root} holds no {lacking}. Set data.root to one of: {ACCEPTED_DATA}.")


def _check_choices_apply(choices: Choices, labelled: LabelFiles) -> None:
    if choices.label and not any(file.label_name for file in labelled.files):
        raise UserError("data.label picks a column or a tier, and this data has none. Leave it out.")
    if choices.group_column and not any(clip.annotation.group for clip in labelled.clips):
        raise UserError(f"data.groups={choices.groups} names no column of this data. Choose files, folders or names.")

"""A folder per class, on its own or beneath train/ and test/."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from asc.data.folds import with_folds
from asc.data.groups import check_apart, join_groups
from asc.data.manifest import SIDES
from asc.data.recording import Dataset, Recording, Split
from asc.errors import UserError, listing

_PART_OF_A_SPLIT = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev(elopment)?|eval(uation)?|fold[ _-]?\d+")

log = logging.getLogger(__name__)


def read_class_folders(root: Path, files: Mapping[str, Path]) -> Dataset:
    """`files` are the recordings beneath `root` by id, of which some lie in a folder."""
    if loose := [name for name in files if "/" not in name]:
        log.warning("Left out, since they lie in no class's folder:%s", listing(loose))
    files = {name: path for name, path in files.items() if "/" in name}
    tops = sorted({name.split("/")[0] for name in files})
    # One such name among others is a class: "train" is an acoustic scene.
    if len(tops) == 1 or not all(_PART_OF_A_SPLIT.fullmatch(top.casefold()) for top in tops):
        return with_folds(join_groups([_recording(name, name, path) for name, path in files.items()]))
    if sorted(SIDES.get(top.casefold(), "") for top in tops) != ["test", "train"]:
        raise UserError(
            f"The folders in {root} ({', '.join(tops)}) name parts of a split, not classes. Keep just train and test, "
            "each with a folder per class, or list the files in a manifest with path, label and fold."
        )
    return _read_split(root, files)


def _recording(name: str, from_class: str, path: Path) -> Recording:
    parts = from_class.split("/")
    if len(parts) == 1:
        return Recording(name, path, None, name)
    return Recording(name, path, parts[0], "/".join(parts[:2]) if len(parts) > 2 else name)


def _read_split(root: Path, files: Mapping[str, Path]) -> Dataset:
    recordings = join_groups([_recording(name, name.split("/", 1)[1], path) for name, path in files.items()])
    sides: dict[str, list[Recording]] = {"train": [], "test": []}
    for recording in recordings:
        sides[SIDES[recording.id.split("/")[0].casefold()]].append(recording)
    test_is_labelled = any(recording.label for recording in sides["test"])
    if loose := [each.id for each in (recordings if test_is_labelled else sides["train"]) if each.label is None]:
        raise UserError(f"{root} has recordings outside a class's folder. Move each into one:{listing(loose)}")
    check_apart(sides, root)
    return Dataset(recordings, {1: Split(**sides)})

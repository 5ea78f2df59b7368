"""Phrases that say which label files were used, and name everything in a folder that was not."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from asc.data.clips import counted, some
from asc.data.labels.annotation import SILENCE, UNKNOWN, LabelFile
from asc.data.paths import Inventory
from asc.data.recording import Understood
from asc.errors import MOST_LISTED
from asc.iterables import index_by

FEW_FILES = 5  # of one suffix: more are counted


def note_label_files(files: Sequence[LabelFile], understood: Understood) -> None:
    for kind, own in index_by(files, lambda file: file.kind).items():
        phrase = f"{counted(len(own), kind)} ({some(dict.fromkeys(file.path.name for file in own), 2)})"
        if taken := sorted({file.label_name for file in own} - {"", "label"}):
            phrase += f" with labels from {some(taken)}"
        understood.layout.append(phrase)
    for part, of_textgrids in (("columns", False), ("tiers", True)):
        names = [name for file in files if (file.kind == "TextGrid") == of_textgrids for name in file.ignored]
        if names:
            understood.ignored.append(f"{part}: {some(dict.fromkeys(names), MOST_LISTED)}")
    if sheets := dict.fromkeys(f"{name} in {file.path.name}" for file in files for name in file.other_sheets):
        understood.ignored.append(f"sheets: {some(sheets, MOST_LISTED)}")
    if points := sum(file.points for file in files):
        understood.ignored.append(counted(points, "point label"))
    if any(file.no_class for file in files):
        understood.ignored.append(f"{UNKNOWN} and {SILENCE} where asc wrote them: that is time without a label")


def note_unused(inventory: Inventory, prefix: str, used: Collection[Path], understood: Understood) -> None:
    if left := [prefix + name for name, path in inventory.recordings.items() if path not in used]:
        kept = (prefix + name for name, path in inventory.recordings.items() if path in used)
        understood.left_out.append(f"{counted(len(left), 'recording')} without a label: {_by_folder(left, kept)}")
    label_files = [name for name, path in inventory.others.items() if path in used]
    filled = {name.partition("/")[0] for name in (*inventory.recordings, *inventory.passed_over, *label_files)}
    if empty := [f"{prefix}{name}/" for name in sorted(inventory.folders) if name not in filled]:
        understood.left_out.append(f"folders without recordings: {some(empty, MOST_LISTED)}")
    if ignored := [prefix + name for name, path in inventory.others.items() if path not in used]:
        understood.ignored.append(f"files: {_by_suffix(ignored)}")
    if inventory.passed_over:
        understood.ignored.append(f"folders that programs made: {some(sorted(inventory.passed_over))}")


def _folders_of(name: str) -> list[str]:
    return [name[: end + 1] for end, mark in enumerate(name) if mark == "/"]


def _by_folder(names: Sequence[str], kept: Iterable[str]) -> str:
    """List the names. A folder is named in place of its files if they are many and none of them is `kept`."""
    partly = {folder for parent in {name[: name.rfind("/") + 1] for name in kept} for folder in _folders_of(parent)}
    held = index_by(names, lambda name: next((each for each in _folders_of(name) if each not in partly), name))
    phrases = (f"{folder} ({len(own):,} files)" if len(own) > FEW_FILES else some(own) for folder, own in held.items())
    return some(phrases, MOST_LISTED)


def _by_suffix(names: Sequence[str]) -> str:
    held = index_by(names, lambda name: Path(name).suffix)
    return some(
        some(own, FEW_FILES) + f" {suffix} files" * (len(own) > FEW_FILES) for suffix, own in sorted(held.items())
    )

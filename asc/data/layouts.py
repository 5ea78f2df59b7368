"""Reading the sources that `data.root` names."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from asc.audio import is_recording
from asc.data.assembly import assemble
from asc.data.choices import RECOGNISE, Choices
from asc.data.discovery.collection import ACCEPTED_DATA, collect
from asc.data.discovery.labelled import DECLARED, Source
from asc.data.paths import Inventory, visible_entries
from asc.data.published.layouts import PUBLISHED, published_clips, read_published
from asc.data.recording import Dataset, Understood
from asc.errors import UserError, listing

ARCHIVES = "asc-archives"  # where downloads wait, beside the datasets unpacked from them


def read_dataset(
    root: Path | Sequence[Path], choices: Choices = RECOGNISE, cache_dir: Path | None = None, trusted: bool = False
) -> Dataset:
    """The dataset in one or more folders and label files. A `trusted` one in a published layout is taken as it is."""
    try:
        roots = sorted({_checked_root(each.absolute()) for each in ([root] if isinstance(root, Path) else root)})
        recognised = roots if choices.layout == "auto" else []
        markers = {each: marker for each in recognised if (marker := marker_of(each)) in PUBLISHED}
        if len(roots) == len(markers) == 1:
            return read_published(*markers.popitem(), choices, cache_dir, trusted)
        understood, prefixes = Understood(), _prefixes(roots)
        clips = [clip for each in markers for clip in published_clips(each, markers[each], prefixes[each], understood)]
        passed_over = [*roots, *filter(None, [cache_dir])]
        sources = [
            Source(each, prefixes[each], _inventory(each, passed_over, choices))
            for each in roots
            if each not in markers
        ]
        clips += collect(sources, choices, understood)
        return assemble(clips, " with ".join(map(str, roots)), choices, cache_dir, understood)
    except OSError as error:
        if not error.filename or (cache_dir and Path(error.filename).is_relative_to(cache_dir)):
            raise
        raise UserError(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from error


def marker_of(folder: Path) -> str | None:
    """The list by which a folder's layout is known, if it has one."""
    return next((marker for marker in (*PUBLISHED, *DECLARED) if (folder / marker).exists()), None)


def unwrap(root: Path) -> Path:
    """The dataset's own folder, where unpacking an archive has put it one level down."""
    if not root.is_dir() or marker_of(root):
        return root
    entries = [entry for entry in visible_entries(root) if entry.name != ARCHIVES]
    folders = [Path(entry) for entry in entries if entry.is_dir()]
    if len(folders) != 1 or not marker_of(folders[0]):
        return root
    return root if any(entry.is_file() and is_recording(Path(entry)) for entry in entries) else folders[0]


def _checked_root(root: Path) -> Path:
    if not root.exists() or (not root.is_dir() and is_recording(root)):
        problem = "is a single recording" if root.exists() else "does not exist"
        raise UserError(f"{root} {problem}. Set data.root to one of: {ACCEPTED_DATA}.")
    return unwrap(root)


def _inventory(root: Path, passed_over: Sequence[Path], choices: Choices) -> Inventory | None:
    if not root.is_dir():
        return None
    inventory = Inventory(root, passed_over).keep_one_kind(choices.spectrograms)
    inner = {
        root / name.partition(f"/{marker}")[0]
        for name in inventory.others
        for marker in PUBLISHED
        if f"/{marker}/" in f"{name}/"
    }
    if inner and choices.layout == "auto" and marker_of(root) is None:
        raise UserError(
            f"{root} holds a dataset of its own. Set data.root to it, or to a list of all the folders that you "
            f"mean:{listing(sorted(inner))}"
        )
    return inventory


def _prefixes(roots: Sequence[Path]) -> dict[Path, str]:
    """The shortest ends of the sources' folders that tell them apart. Ids then are the same on every machine."""
    folders = {root: (root if root.is_dir() else root.parent).resolve() for root in roots}
    distinct = len(set(folders.values()))
    if distinct == 1:
        return dict.fromkeys(roots, "")
    ends = ({root: "/".join(own.parts[1:][-length:]) + "/" for root, own in folders.items()} for length in count(1))
    return next(own for own in ends if len(set(own.values())) == distinct)

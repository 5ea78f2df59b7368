"""The functions that conf/data/*.yaml name."""

from dataclasses import replace
from pathlib import Path

from asc.data.dcase import check_fold
from asc.data.freesound import ESC50_TABLE, read_esc50
from asc.data.layouts import ARCHIVES, mark_of, read_dataset, unwrap
from asc.data.paths import visible_entries
from asc.data.recording import Dataset, Split
from asc.data.releases import Release, read_releases
from asc.errors import UserError, check_choice


def demo(root: Path | None, cache_dir: Path) -> Dataset:
    """The dataset at `root`, or without one the synthetic demo."""
    if root is not None:
        return read_dataset(root)
    from asc.data.demo import write_demo  # its synthesis is slow to import

    return replace(read_dataset(write_demo(cache_dir)), synthetic=True)


def published(root: Path | None, cache_dir: Path, name: str) -> Dataset:
    """A named dataset: read from `root` if that holds data, else downloaded into it, or beneath `cache_dir`."""
    releases = read_releases()
    check_choice("data.name", name, sorted({*releases, "esc10"}))
    parent = (root or cache_dir / "datasets").absolute()
    if name == "tut2017_eval":
        return _with_evaluation_set(parent, releases["tut2017"], releases["tut2017_eval"])
    release = releases["esc50" if name == "esc10" else name]
    folder = _obtain(release, parent) if root is None or _takes_downloads(parent) else parent
    if name == "esc10" and folder.is_dir() and mark_of(unwrap(folder)) == ESC50_TABLE:
        return read_esc50(unwrap(folder), only_esc10=True)
    return read_dataset(folder)


def _takes_downloads(folder: Path) -> bool:
    """Whether a folder is absent, empty, or one that published datasets lie in."""
    if not folder.is_dir():
        return not folder.exists()
    names = {entry.name for entry in visible_entries(folder)}
    return not names or bool(names & {ARCHIVES, *(release.folder for release in read_releases().values())})


def _obtain(release: Release, parent: Path) -> Path:
    if (parent / release.folder).is_dir():
        return parent / release.folder
    from asc.data.downloads import download  # pooch and requests are slow to import

    return download(release, parent)


def _with_evaluation_set(parent: Path, development: Release, evaluation: Release) -> Dataset:
    """The development set's training folds, each tested on the evaluation set."""
    names = development.folder, evaluation.folder
    if parent.name in names and mark_of(parent):
        parent = parent.parent
    if not _takes_downloads(parent):
        raise UserError(
            f"{parent} holds neither {names[0]} nor {names[1]}. Set data.root to the folder that holds both under "
            "these names, or to an empty one to have them downloaded."
        )
    trained, tested = (read_dataset(_obtain(release, parent)) for release in (development, evaluation))
    check_fold(Split(trained.recordings, tested.recordings), str(parent))
    folds = {fold: Split(split.train, tested.recordings) for fold, split in trained.folds.items()}
    return Dataset([*trained.recordings, *tested.recordings], folds)

"""The functions that conf/data/*.yaml name."""

from dataclasses import replace
from pathlib import Path

from asc.data.choices import RECOGNISE, Choices
from asc.data.layouts import ARCHIVES, marker_of, read_dataset, unwrap
from asc.data.paths import visible_entries
from asc.data.published.dcase import check_fold
from asc.data.published.freesound import ESC50_TABLE, read_esc50
from asc.data.published.releases import Release, read_releases
from asc.data.recording import Dataset, Split
from asc.errors import UserError, check_choice

Root = Path | list[Path] | None


def demo(root: Root, cache_dir: Path, choices: Choices = RECOGNISE) -> Dataset:
    """The dataset at `root`, or without one the synthetic demo."""
    if root is not None:
        return read_dataset(root, choices, cache_dir)
    from asc.data.synthetic import demo, field  # their synthesis is slow to import

    folder = (
        field.write_field_demo(cache_dir) / field.ANNOTATED if choices.several_labels else demo.write_demo(cache_dir)
    )
    return replace(read_dataset(folder, choices, cache_dir, trusted=True), synthetic=True)


def published(root: Root, cache_dir: Path, name: str, choices: Choices = RECOGNISE) -> Dataset:
    """A named dataset: read from `root` if that holds data, else downloaded into it, or beneath `cache_dir`."""
    releases = read_releases()
    check_choice("data.name", name, sorted({*releases, "esc10"}))
    if isinstance(root, list):
        raise UserError(f"data={name} lies in one folder. To join it with others, leave out data= and list its folder.")
    parent = (root or cache_dir / "datasets").absolute()
    if name == "tut2017_eval":
        choices.check_unused(f"data={name}")
        return _with_evaluation_set(parent, releases["tut2017"], releases["tut2017_eval"])
    release = releases["esc50" if name == "esc10" else name]
    is_obtained = root is None or _takes_downloads(parent)
    folder = _obtain(release, parent) if is_obtained else parent
    if name == "esc10" and folder.is_dir() and marker_of(unwrap(folder)) == ESC50_TABLE:
        choices.check_unused(f"data={name}")
        return read_esc50(unwrap(folder), only_esc10=True)
    return read_dataset(folder, choices, cache_dir, trusted=is_obtained or folder.name == release.folder)


def _takes_downloads(folder: Path) -> bool:
    """Whether a folder is absent, empty, or one that published datasets lie in."""
    if not folder.is_dir():
        return not folder.exists()
    names = {entry.name for entry in visible_entries(folder)}
    return not names or bool(names & {ARCHIVES, *(release.folder for release in read_releases().values())})


def _obtain(release: Release, parent: Path) -> Path:
    if (parent / release.folder).is_dir():
        return parent / release.folder
    from asc.data.published.downloads import download  # requests is slow to import

    return download(release, parent)


def _with_evaluation_set(parent: Path, development: Release, evaluation: Release) -> Dataset:
    """The development set's training folds, each tested on the evaluation set."""
    names = development.folder, evaluation.folder
    if parent.name in names and marker_of(parent):
        parent = parent.parent
    if not _takes_downloads(parent):
        raise UserError(
            f"{parent} holds neither {names[0]} nor {names[1]}. Set data.root to the folder that holds both under "
            "these names, or to an empty one to have them downloaded."
        )
    trained, tested = (read_dataset(_obtain(release, parent), trusted=True) for release in (development, evaluation))
    check_fold(Split(trained.recordings, tested.recordings), str(parent))
    folds = {fold: Split(split.train, tested.recordings) for fold, split in trained.folds.items()}
    return Dataset([*trained.recordings, *tested.recordings], folds)

"""Finds what asc wrote in a cache. Each kind is known by its place, its name and its form: the rest is the user's."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from asc import contents
from asc.code_version import PACKAGE
from asc.data.generated import CONTENTS, draft_of, lock_of
from asc.data.mixtures import corpus, sources
from asc.data.synthetic import demo, field
from asc.files import PARTIAL, identity
from asc.leases import unlocked, vacant
from asc.pruning.items import Item
from asc.store import packs

FEATURES, STAGES, MIXTURES, DEMO, FACTS = KINDS = ("features", "stages", "mixtures", "demo", "facts")
FACT_FOLDERS = (contents.FOLDER, "sounds")
WRITING_SECONDS = 600  # a partial file that is younger may still be written to


def inventory(cache_dir: Path) -> list[Item]:
    """All that can be made again."""
    known = contents.Contents(cache_dir)
    return [*_features(cache_dir, known), *_stages(cache_dir), *_generated(cache_dir, known), *_facts(cache_dir)]


def files_in(folder: Path) -> list[Path]:
    """Links are not followed."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def size_of(files: Iterable[Path]) -> int:
    return sum(status.st_size for status in _statuses(files))


def _statuses(files: Iterable[Path]) -> Iterator[os.stat_result]:
    for path in files:
        with suppress(FileNotFoundError):  # jobs are at work meanwhile
            yield path.lstat()


def _item(kind: str, files: list[Path], usable: bool, *, when_read: bool = False, **rest: Any) -> Item:
    statuses = list(_statuses(files))
    last_used = max((max(each.st_mtime, each.st_atime * when_read) for each in statuses), default=0)
    return Item(kind, files, sum(each.st_size for each in statuses), last_used, usable, **rest)


def _named(folder: Path, pattern: str | re.Pattern[str]) -> list[Path]:
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name) and not path.is_symlink())


def _features(cache_dir: Path, known: contents.Contents) -> Iterator[Item]:
    for root in _named(cache_dir / "features", r".+-[0-9a-f]{16}"):
        within: dict[str, Any] = {"free": partial(vacant, root), "top": root}
        for folder in _named(root, "[0-9a-f]{16}"):
            for path in _named(folder, r"[0-9a-f]{32}\.pack"):
                yield _item(FEATURES, [path], _is_usable_pack(path, known), **within)
            for path in _named(folder, PARTIAL):
                yield _item(FEATURES, [path], False, **within)


def _is_usable_pack(path: Path, known: contents.Contents) -> bool:
    """One recording that is still there keeps its whole pack."""

    def is_unchanged(origin: packs.Origin) -> bool:
        try:
            return known.are(identity(Path(origin.file[0])), origin.file, origin.content)
        except OSError as error:
            return isinstance(error, PermissionError)  # another user's run may be able to read it

    try:
        return packs.is_of_this_code(path) and any(is_unchanged(entry.origin) for entry in packs.read_entries(path))
    except packs.Damaged:
        return False


def _stages(cache_dir: Path) -> Iterator[Item]:
    """A stage's name does not tell its data or its code, so it is judged by its date."""
    installed = max(path.stat().st_mtime for path in PACKAGE.rglob("*.py"))
    for stem in {path.with_suffix("") for path in _named(cache_dir / "stages", r".+-[0-9a-f]{32}\.(pt|lock)")}:
        path, lock = Path(f"{stem}.pt"), Path(f"{stem}.lock")
        usable = any(status.st_mtime >= installed for status in _statuses([path]))
        # `force=true` goes by the date on which a stage was written, so jobs do not renew it.
        yield _item(STAGES, [path, lock], usable, when_read=True, free=partial(unlocked, lock))
    yield from _abandoned(STAGES, cache_dir / "stages")


def _facts(cache_dir: Path) -> Iterator[Item]:
    for name in FACT_FOLDERS:
        for path in _named(cache_dir / name, r"[^.].*\.json"):
            if isinstance(folder := _read_json(path).get("folder"), str):
                yield _item(FACTS, [path], os.path.exists(folder))  # noqa: PTH110 (never raises)
        yield from _abandoned(FACTS, cache_dir / name)


def _abandoned(kind: str, folder: Path) -> Iterator[Item]:
    items = (_item(kind, [path], False) for path in _named(folder, PARTIAL))
    return (item for item in items if item.last_used < time.time() - WRITING_SECONDS)


def _generated(cache_dir: Path, known: contents.Contents) -> Iterator[Item]:
    for name, version in (("demo", demo.VERSION), ("field", field.VERSION)):
        for folder in _generated_in(cache_dir, rf"synthetic-{name}-\d+"):
            yield from _generated_items(DEMO, folder, folder.name.endswith(f"-{version}"))
    for folder in _generated_in(cache_dir / "mixtures", r"synthetic-sources-\d+"):
        yield from _generated_items(MIXTURES, folder, folder.name.endswith(f"-{sources.SYNTHETIC_VERSION}"))
    for folder in _generated_in(cache_dir / "mixtures", r"[\w-]+-[0-9a-f]{16}"):
        yield from _generated_items(MIXTURES, folder, _is_usable_mixture(folder, known))


def _generated_in(parent: Path, pattern: str) -> set[Path]:
    """The folders that are there, or that a job began."""
    paths = _named(parent, rf"{pattern}|\.{pattern}\.(lock|partial)")
    return {parent / (path.stem[1:] if path.name.startswith(".") else path.name) for path in paths}


def _generated_items(kind: str, folder: Path, usable: bool) -> Iterator[Item]:
    free = partial(vacant, folder)
    if draft_of(folder).is_dir():
        yield _item(kind, files_in(draft_of(folder)), False, free=free, top=draft_of(folder))
    names = [*_read_json(folder / CONTENTS), CONTENTS]
    present = set() if folder.is_symlink() else set(files_in(folder))
    own = [path for name in names if (path := folder / name) in present]
    yield _item(kind, [*own, lock_of(folder)], usable and bool(own), free=free, top=folder)


def _is_usable_mixture(folder: Path, known: contents.Contents) -> bool:
    made = _read_json(folder / corpus.SOURCES)
    try:
        return made.get("version") == corpus.VERSION and all(
            known.of(identity(Path(path))) == content for path, content in made["digests"].items()
        )
    except OSError as error:
        return isinstance(error, PermissionError)


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(value := json.loads(path.read_bytes()), dict):
            return value
    return {}

"""`asc cache`: show what the cache holds, or prune it."""

import argparse
import math
import re
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from omegaconf import OmegaConf

from asc.cli.config.hydra_app import CONF
from asc.cli.output.records import path_text, print_table
from asc.errors import UserError, check_range
from asc.files import typed_path
from asc.pruning.items import Item, prune
from asc.text import printable, size_text

UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
DAY_SECONDS = 86_400


def main(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    if not options.prune and (options.all or options.dry_run or (options.older_than, options.max_size) != (None, None)):
        raise UserError(
            f"These options say what to delete, so they need --prune: asc cache --prune {' '.join(arguments)}"
        )
    if options.older_than is not None:
        check_range("--older-than", options.older_than, 0, 100_000)
    most = 0 if options.all else math.inf if options.max_size is None else _bytes(options.max_size)
    folder = _folder(options.folder)
    if not folder.exists():
        print(printable(f"The cache, {path_text(folder)}, is empty."))
        return

    from asc.pruning.inventory import KINDS, files_in, inventory, size_of

    items = inventory(folder)
    own = {path for item in items for path in item.files}
    downloads = files_in(folder / "datasets")
    others = set(files_in(folder)).difference(own, downloads)
    kept = {"downloads": size_of(downloads), "other files": size_of(others)}
    print(printable(f"The cache is {path_text(folder)}"))
    if options.prune:
        deleted, busy = prune(
            items,
            unused_since=-math.inf if options.older_than is None else time.time() - options.older_than * DAY_SECONDS,
            excess=math.inf if options.all else _total(items) + sum(kept.values()) - most,
            delete=(lambda _: True) if options.dry_run else Item.delete,
        )
        if deleted and not options.dry_run:  # the features of generated audio go with it
            items = inventory(folder)
            deleted += prune(items, unused_since=-math.inf, excess=0)[0]
        _say_pruned(deleted, busy, options.dry_run)
        gone = set(map(id, deleted))
        items = [item for item in items if id(item) not in gone]
    _print_sizes({kind: [item for item in items if item.kind == kind] for kind in KINDS}, kept)
    if not options.prune:
        print("`asc cache --prune` deletes what is unusable. `asc cache --help` says how to delete more.")
    if downloads:
        print(
            printable(
                f"Downloads are never pruned. Delete those you no longer need from {path_text(folder / 'datasets')}"
            )
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "asc cache",
        description="Show what the cache holds, or prune it. Downloaded datasets, files that asc did not write, and "
        "what a running job is using are never deleted.",
        allow_abbrev=False,
    )
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="default: $ASC_CACHE_DIR, or ~/.cache/asc")
    parser.add_argument("--prune", action="store_true", help="delete what no run can use any more, and:")
    parser.add_argument("--older-than", type=float, metavar="DAYS", help="what no run has used for this long")
    parser.add_argument("--max-size", metavar="SIZE", help="the least recently used, down to a size such as 5GB")
    parser.add_argument("--all", action="store_true", help="everything that can be made again")
    parser.add_argument("--dry-run", action="store_true", help="only show what pruning would leave")
    return parser


def _folder(typed: str | None) -> Path:
    if typed is None:
        return typed_path(OmegaConf.load(CONF / "common.yaml").cache_dir).absolute()
    if not (folder := typed_path(typed.removeprefix("cache_dir=")).absolute()).is_dir():  # as `asc train` takes it
        raise UserError(f"{folder} is not a folder. Name the cache's folder, or none. To delete, add --prune.")
    return folder


def _bytes(size: str) -> float:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)b?", size.lower())):
        raise UserError(f"--max-size {size} is not valid. Give a size such as 500MB or 5GB.")
    return float(match[1]) * UNITS[match[2]]


def _total(items: Iterable[Item]) -> int:
    return sum(item.size for item in items)


def _say_pruned(deleted: Sequence[Item], busy: Sequence[Item], dry_run: bool) -> None:
    outcome = "Pruning would delete {}, and leave:" if dry_run else "Deleted {}. What is left:"
    if busy:
        print(f"Running jobs are using {size_text(_total(busy))}, which stays.")
    print(outcome.format(size_text(_total(deleted))))


def _print_sizes(by_kind: dict[str, list[Item]], kept: dict[str, int]) -> None:
    sizes = {kind: (_total(own), _total(item for item in own if not item.usable)) for kind, own in by_kind.items()}
    sizes |= {kind: (size, 0) for kind, size in kept.items()}
    rows = [(kind, *pair) for kind, pair in sizes.items() if pair[0]]
    rows.append(("total", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    lines = [[kind, *(f"{size_text(size):>9}" for size in pair)] for kind, *pair in rows]
    print_table(["kind", f"{'size':>9}", f"{'unusable':>9}"], lines, sys.stdout)

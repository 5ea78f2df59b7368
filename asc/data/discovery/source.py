"""One of the folders or label files that `data.root` names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from asc.data.paths import Inventory

DECLARED = ("meta.csv", "meta.tsv")  # a folder's manifest, beside which no other file gives labels


@dataclass(frozen=True)
class Source:
    root: Path
    prefix: str  # before the ids of its files
    inventory: Inventory | None  # of a folder

    @property
    def folder(self) -> Path:
        return self.root if self.inventory else self.root.parent

    def manifest(self, layout: str) -> Path | None:
        """The one file that gives all its labels, if it has such a file."""
        if self.inventory is None:
            return self.root
        found = [self.inventory.others[name] for name in DECLARED if name in self.inventory.others]
        return found[0] if found and layout in ("auto", "manifest") else None


def prefixes_of(roots: Sequence[Path]) -> dict[Path, str]:
    """The shortest ends of the sources' folders that tell them apart. Ids then are the same on every machine."""
    folders = {root: (root if root.is_dir() else root.parent).resolve() for root in roots}
    distinct = len(set(folders.values()))
    if distinct == 1:
        return dict.fromkeys(roots, "")
    ends = ({root: "/".join(own.parts[1:][-length:]) + "/" for root, own in folders.items()} for length in count(1))
    return next(own for own in ends if len(set(own.values())) == distinct)

"""The recordings that a detector learns from, read once for all its members and rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import torch

from asc.contents import Contents
from asc.data.parts import in_parts
from asc.data.recording import Recording, Split
from asc.features.extractor import Extractor
from asc.files import identity
from asc.store.sound_digests import sound_digests
from asc.training.detection.activity import with_activity
from asc.training.detection.bank import Bank

VALIDATION = -1  # the part of the recordings that callbacks watch


@dataclass
class Material:
    split: Split
    timed: Sequence[Recording]  # the training side, where isolated clips have been given times
    classes: list[str]
    extractor: Extractor  # of the bank
    cache_dir: Path
    device: torch.device

    @cached_property
    def recordings(self) -> list[tuple[Recording, int]]:
        return [*in_parts(self.timed), *((each, VALIDATION) for each in with_activity(self.split.validation))]

    @cached_property
    def parts(self) -> list[int]:
        """Those that can be held out come first, and of those the ones with events."""
        counts: dict[int, int] = {}
        for recording, part in self.recordings:
            counts[part] = counts.get(part, 0) + len(recording.stretches)
        return sorted(counts.keys() - {VALIDATION}, key=lambda part: (not part, not counts[part], part))

    @cached_property
    def bank(self) -> Bank:
        return Bank.of(self.recordings, self.classes, self.extractor, self.cache_dir, self.device)

    @cached_property
    def contents(self) -> dict[Path, str]:
        known, sides = Contents(self.cache_dir), (self.split.train, self.split.test, self.split.validation)
        contents = {each.path: known.of(identity(each.path)) for side in sides for each in side}
        known.save()
        return contents

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """The digests of the training files' bytes and of their samples."""
        paths = {each.path for each in (*self.split.train, *self.split.held_out)}
        return frozenset(chain(map(self.contents.__getitem__, paths), *sound_digests(paths, self.extractor)))

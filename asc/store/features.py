"""Each recording's slices, computed once and shared by every fold, seed and job.

Recordings of one folder are computed and stored together, in packs: short clips cost little more than their sound.
A pack appears whole or not at all, and a damaged one is made again.
"""

import inspect
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from asc.contents import Contents
from asc.data.recording import Recording
from asc.errors import UserError, listing
from asc.features.extractor import CPU, Extractor
from asc.features.mapped import mapped_zeros
from asc.features.slices import Extent, Slices
from asc.files import Identity, atomic, content_digest, digest, identity, mark_used
from asc.iterables import batched, index_by
from asc.leases import leased
from asc.progress import Progress
from asc.store import packs
from asc.store.packs import Damaged, Origin, PackEntry
from asc.store.sound_digests import SoundDigest, sample_file
from asc.threads import parallel_map
from asc.windows import Audio, AudioBatch, Sound, map_windows

PACK_BYTES = 24_000_000  # of the recordings' files: about what a killed job loses in each thread
LEAST_FILE_BYTES = 100_000  # a smaller file counts as this, which bounds the recordings in a pack
BYTES_A_SECOND = 100_000  # of a part of a longer file
ATTEMPTS = 3


class Key(NamedTuple):
    """A recording, as its file is now."""

    folder: Path  # of the packs that may hold it
    file: Identity
    onset: float
    offset: float | None


Located = tuple[Path, PackEntry]


@dataclass(frozen=True)
class FeatureStore:
    """What one extractor gives for recordings, kept beneath `cache_dir`."""

    extractor: Extractor
    cache_dir: Path
    device: torch.device = CPU  # computes the slices, and gets them

    def load(
        self, recordings: Sequence[Recording], aside: Sequence[Recording] = (), before: Sequence["Request"] = ()
    ) -> tuple[Slices, list[Origin]]:
        """The slices, and what each recording's were made from. One error names every unusable file.

        Those `aside` are only stored. Rounding depends on a clip's batch, and training magnifies it, so jobs that
        use different parts of a dataset must form the same packs to get repeatable results.
        The slices of other stores may stand `before` them in the matrix.
        """
        requests, contents = [*before, Request(self, recordings, aside)], Contents(self.cache_dir)
        with ExitStack() as leases:
            for request in requests:
                leases.enter_context(leased(request.store.root))
            for _ in range(ATTEMPTS):
                with suppress(Damaged):  # such packs are gone now, and the next round makes them again
                    located: list[Located] = []
                    for store, wanted, others in reversed(requests):  # this store's error names the most files
                        located[:0] = store._locate(
                            list(_keys(wanted, store.root)), _keys(others, store.root), contents
                        )
                    entries = [entry for _, entry in located]
                    own = entries[len(entries) - len(recordings) :]
                    _check_bands(recordings, own)
                    _repeat_notes(own)
                    layouts = [[Extent._make([*of, Sound(*sound)]) for *of, sound in each.layout] for each in entries]
                    return Slices(self._join(located).to(self.device), layouts), [entry.origin for entry in own]
        raise UserError(
            f"What is written to {self.root} does not read back. Check that disk, or set cache_dir= to another."
        )

    @cached_property
    def root(self) -> Path:
        version = digest(self.extractor.describe(), packs.source_digest(self._source_file))
        return self.cache_dir / "features" / f"{self.extractor.front_end.kind}-{version[:16]}"

    @property
    def _source_file(self) -> Path:
        return Path(inspect.getfile(type(self.extractor.front_end)))

    def _locate(self, keys: Sequence[Key], aside: Iterable[Key], contents: Contents) -> list[Located]:
        """Each key's pack and entry, made where it is lacking."""
        if not all(found := _find(keys, contents)):
            wanted = list(dict.fromkeys([*keys, *aside]))
            faults = self._fill([key for key, own in zip(wanted, _find(wanted, contents), strict=True) if not own])
            if own_faults := {faults[key] for key in keys if key in faults}:
                raise UserError(f"These recordings cannot be used. Repair or remove them:{listing(sorted(own_faults))}")
            found = _find(keys, contents)
        if len(located := list(filter(None, found))) < len(keys):
            raise Damaged
        return located

    def _join(self, located: Sequence[Located]) -> torch.Tensor:
        """One matrix of the entries' rows."""
        by_pack, end, n_features = defaultdict(list), 0, located[0][1].n_features
        for path, entry in located:
            by_pack[path].append((entry.start, entry.stop, end))
            end += entry.stop - entry.start
        matrix = mapped_zeros(end // n_features, n_features, self.cache_dir)
        values, damaged = matrix.numpy().ravel(), False
        for path, parts in by_pack.items():
            try:
                stored = packs.read_values(path)
            except Damaged:
                path.unlink(missing_ok=True)
                damaged = True
                continue
            mark_used(path)
            for start, stop, position in parts:
                values[position : position + stop - start] = stored[start:stop]
        if damaged:
            raise Damaged
        return matrix

    def _fill(self, missing: Sequence[Key]) -> dict[Key, str]:
        """Returns the faults of the recordings that cannot be used."""
        in_order = sorted(missing, key=lambda key: f"{key.file[0]}/{key.onset}/{key.offset}")
        by_folder = index_by(in_order, lambda key: key.folder)
        # Jobs that share a cold cache form the same packs, go through them in different orders, and so split the work.
        most = PACK_BYTES // self.extractor.front_end.cost
        parts = [part for own in by_folder.values() for part in batched(own, _size, most)]
        np.random.default_rng().shuffle(parts)
        faults = {}
        with (
            parallel_map() as map_,
            Progress(f"Features ({self.extractor.front_end.kind})", len(missing), "file") as bar,
        ):
            for part, own in zip(parts, map_(self._make_pack, parts, ahead=len(parts)), strict=True):
                faults.update(own)
                bar.update(len(part))
        return faults

    def _make_pack(self, keys: Sequence[Key]) -> dict[Key, str]:
        """Store the recordings that can be used, and return the faults of the others."""
        path = keys[0].folder / f"{digest([key[1:] for key in keys])}.pack"
        with suppress(Damaged):
            if len(packs.read_entries(path)) == len(keys):  # another job has made it meanwhile
                return {}
        origins: dict[Key, Origin] = {}
        entries, faults = [], {}
        with atomic(path) as partial, partial.open("wb") as stream:
            recordings = map_windows(self._extract, (self._read(key, origins) for key in keys))
            for key, windows in zip(keys, recordings, strict=True):
                try:
                    written = packs.write_windows(stream, windows)
                    entries.append(PackEntry(origins[key], *written))
                except UserError as error:
                    faults[key] = str(error)
            packs.write_index(stream, self._source_file, entries)
        return faults

    def _extract(self, batches: Sequence[AudioBatch]) -> Iterator[list[tuple[np.ndarray, Sound]]]:
        for batch in batches:
            yield [(values.float().numpy(force=True), sound) for values, sound in self.extractor(batch, self.device)]

    def _read(self, key: Key, origins: dict[Key, Origin]) -> Iterator[Audio]:
        """A recording's windows. After the last, its origin is in `origins`."""
        _, file, onset, offset = key
        stream = self.extractor.open(Path(file[0]), onset, offset)
        # Taken afterwards, the digest of a file that is still being copied would vouch for older sound.
        content, sound = content_digest(Path(file[0])), SoundDigest()
        for audio in self.extractor.cut(self.extractor.mixed(stream)):
            sound.add(audio.samples)
            yield audio
        sounds, notes = sample_file(file, self.extractor) if onset or offset is not None else ([], [])
        origins[key] = Origin(file, onset, offset, content, sound.digests() + sounds, stream.notes + notes)


class Request(NamedTuple):
    store: FeatureStore
    recordings: Sequence[Recording]
    aside: Sequence[Recording]


def _repeat_notes(entries: Sequence[PackEntry]) -> None:
    """With a warm cache the reader does not run, but its warnings still hold."""
    for note in dict.fromkeys(note for entry in entries for note in entry.origin.notes):
        logging.getLogger("asc.audio").warning("%s", note)


def _keys(recordings: Sequence[Recording], root: Path) -> Iterator[Key]:
    folder_for = cache(lambda parent: root / digest(parent)[:16])
    for each in recordings:
        file = identity(each.path)
        yield Key(folder_for(file[0].rpartition(os.sep)[0]), file, each.onset, each.offset)


def _size(key: Key) -> float:
    return max(LEAST_FILE_BYTES, key.file[1] if key.offset is None else (key.offset - key.onset) * BYTES_A_SECOND)


def _find(keys: Sequence[Key], contents: Contents) -> list[Located | None]:
    stored: dict[tuple[str, float, float | None], list[Located]] = defaultdict(list)
    for folder in {key.folder for key in keys}:
        for path in sorted(folder.glob("[!.]*.pack")):
            try:
                for entry in packs.read_entries(path):
                    stored[entry.origin.file[0], entry.origin.onset, entry.origin.offset].append((path, entry))
            except Damaged:
                path.unlink(missing_ok=True)

    def find(key: Key) -> Located | None:
        for path, entry in stored[key.file[0], key.onset, key.offset]:
            if contents.are(key.file, entry.origin.file, entry.origin.content):
                return path, entry
        return None

    found = list(map(find, keys))
    contents.save()
    return found


def _check_bands(recordings: Sequence[Recording], entries: Sequence[PackEntry]) -> None:
    bands = [entry.n_features for entry in entries]
    if len(counts := Counter(bands)) > 1:
        usual = counts.most_common(1)[0][0]
        odd = (f"{item.path}: {count}" for item, count in zip(recordings, bands, strict=True) if count != usual)
        raise UserError(f"Most spectrograms have {usual} bands. Save these as bands x frames too:{listing(odd)}")

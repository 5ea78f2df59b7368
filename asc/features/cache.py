"""Each recording's slices, computed once and shared by every fold, seed and job.

Recordings of one folder are computed and stored together, in packs: short clips cost little more than their sound.
A pack appears whole or not at all, and a damaged one is redone.
"""

import inspect
import logging
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from asc.contents import Contents
from asc.data.recording import Recording
from asc.errors import UserError, listing
from asc.features.extractor import BATCH_SAMPLES, CPU, Excerpt, Extractor
from asc.features.packs import Damaged, Entry, Origin, pack_path, read_entries, read_values, source_digest, write_pack
from asc.features.slices import Slices, Window
from asc.features.sound_digests import SoundDigest, sample_file
from asc.features.workers import Workers, batches
from asc.files import Identity, content_digest, digest, identity, mark_used
from asc.leases import leased
from asc.memory import check_memory

PACK_BYTES = 24_000_000  # of the recordings' files: about what a killed job loses in each thread
LEAST_FILE_BYTES = 100_000  # a smaller file counts as this, which bounds the recordings in a pack
BYTES_A_SECOND = 100_000  # of a stretch of a longer file
ATTEMPTS = 3
SAMPLED_PACKS = 16  # from which the size of the others is judged


class Place(NamedTuple):
    """A recording, as its file is now."""

    folder: Path  # of the packs that may hold it
    file: Identity
    onset: float
    offset: float | None


Stored = tuple[Path, Entry]  # a pack, and a recording in it


def load_slices(
    recordings: Sequence[Recording],
    extractor: Extractor,
    cache_dir: Path,
    device: torch.device = CPU,
    aside: Sequence[Recording] = (),
) -> tuple[Slices, list[Origin]]:
    """The slices, on `device`, and what each recording's were made from. One error names every unusable file.

    Those `aside` are only cached with the others. A clip's last bits depend on the size of its batch, and training
    magnifies them, so jobs that use different parts of a dataset must form the same packs to get repeatable results.
    """
    source = source_digest(_source_file(extractor))
    root = cache_dir / "features" / f"{extractor.front_end.kind}-{digest(extractor.describe(), source)[:16]}"
    places, contents = list(_places(recordings, root)), Contents(cache_dir)
    with leased(root):
        for _ in range(ATTEMPTS):
            if not (located := _locate(places, _places(aside, root), extractor, device, contents)):
                continue
            entries = [entry for _, entry in located]
            _check_bands(recordings, entries)
            with suppress(Damaged):  # such packs are gone now, and the next round makes them again
                values, layouts = _gather(located).to(device), [entry.layout for entry in entries]
                slices = Slices.laid_out(values, layouts, extractor.front_end.slice_seconds)
                return slices, [entry.origin for entry in entries]
    raise UserError(f"What is written to {root} does not read back. Check that disk, or set cache_dir= to another.")


def _source_file(extractor: Extractor) -> Path:
    return Path(inspect.getfile(type(extractor.front_end)))


def _places(recordings: Sequence[Recording], root: Path) -> Iterator[Place]:
    folder_for = cache(lambda parent: root / digest(parent)[:16])
    for each in recordings:
        file = identity(each.path)
        yield Place(folder_for(file[0].rpartition(os.sep)[0]), file, each.onset, each.offset)


def _locate(
    places: Sequence[Place], aside: Iterable[Place], extractor: Extractor, device: torch.device, contents: Contents
) -> list[Stored] | None:
    """Each place's pack and entry, made where it is lacking. None if one is lacking even then."""
    if not all(found := _find(places, contents)):
        wanted = list(dict.fromkeys([*places, *aside]))
        missing = [place for place, stored in zip(wanted, _find(wanted, contents), strict=True) if not stored]
        faults = _fill(missing, extractor, device)
        if own := {faults[place] for place in places if place in faults}:
            raise UserError(f"These recordings cannot be used. Repair or remove them:{listing(sorted(own))}")
        found = _find(places, contents)
    located = list(filter(None, found))
    # With a warm cache the reader does not run, but its warnings still hold.
    for note in dict.fromkeys(note for _, entry in located for note in entry.origin.notes):
        logging.getLogger("asc.audio").warning("%s", note)
    return located if len(located) == len(places) else None


def _find(places: Sequence[Place], contents: Contents) -> list[Stored | None]:
    stored: dict[tuple[str, float, float | None], list[Stored]] = defaultdict(list)
    for folder in {place.folder for place in places}:
        for path in sorted(folder.glob("[!.]*.pack")):
            try:
                for entry in read_entries(path):
                    stored[entry.origin.file[0], entry.origin.onset, entry.origin.offset].append((path, entry))
            except Damaged:
                path.unlink(missing_ok=True)

    def find(place: Place) -> Stored | None:
        for path, entry in stored[place.file[0], place.onset, place.offset]:
            if contents.are(place.file, entry.origin.file, entry.origin.content):
                return path, entry
        return None

    found = list(map(find, places))
    contents.save()
    return found


def _gather(located: Sequence[Stored]) -> torch.Tensor:
    """One matrix of the entries' rows. Only one pack at a time is held beside it."""
    by_pack, end = defaultdict(list), 0
    for path, entry in located:
        by_pack[path].append((entry, end))
        end += entry.n_rows * entry.n_features
    _check_size(4 * end, "The slices of these recordings")
    values, whole = np.empty(end, np.float32), True
    for path, entries in by_pack.items():
        try:
            stored = read_values(path)
        except Damaged:
            path.unlink(missing_ok=True)
            whole = False
            continue
        mark_used(path)
        for (_, start, n_rows, n_features, _), position in entries:
            values[position : position + n_rows * n_features] = stored[start : start + n_rows * n_features]
    if not whole:
        raise Damaged
    return torch.from_numpy(values).view(-1, located[0][1].n_features)


def _check_size(n_bytes: int, what: str) -> None:
    check_memory(n_bytes, what, "Use fewer recordings, or longer features.slice_seconds.")


def _check_bands(recordings: Sequence[Recording], entries: Sequence[Entry]) -> None:
    bands = [entry.n_features for entry in entries]
    if len(counts := Counter(bands)) > 1:
        usual = counts.most_common(1)[0][0]
        odd = (f"{item.path}: {count}" for item, count in zip(recordings, bands, strict=True) if count != usual)
        raise UserError(f"Most spectrograms have {usual} bands. Save these as bands x frames too:{listing(odd)}")


def _fill(missing: Sequence[Place], extractor: Extractor, device: torch.device) -> dict[Place, str]:
    """Returns the faults of the recordings that cannot be used."""
    by_folder: dict[Path, list[Place]] = defaultdict(list)
    for place in sorted(missing, key=lambda place: f"{place.file[0]}/{place.onset}/{place.offset}"):
        by_folder[place.folder].append(place)
    # Jobs that share a cold cache form the same packs, go through them in different orders, and so split the work.
    packs = [pack for own in by_folder.values() for pack in batches(own, _weight, PACK_BYTES)]
    shuffled = [packs[index] for index in np.random.default_rng().permutation(len(packs))]
    faults, stored, smallest = {}, 0, sys.maxsize
    with Workers() as workers, tqdm(desc="Features", total=len(missing), leave=False, unit="file", disable=None) as bar:
        made = workers.map(lambda pack: _make_pack(pack, extractor, device), shuffled, ahead=len(packs))
        for done, (pack, (size, own_faults)) in enumerate(zip(shuffled, made, strict=True), 1):
            faults.update(own_faults)
            bar.update(len(pack))
            # The order is random, so few of the packs to come are smaller than all those made.
            stored, smallest = stored + size, min(smallest, size)
            to_come = smallest * (len(packs) - done) if done >= SAMPLED_PACKS else 0
            _check_size(stored + to_come, "Judged by the first of them, the slices of these recordings")
    return faults


def _weight(place: Place) -> float:
    return max(
        LEAST_FILE_BYTES, place.file[1] if place.offset is None else (place.offset - place.onset) * BYTES_A_SECOND
    )


def _make_pack(places: Sequence[Place], extractor: Extractor, device: torch.device) -> tuple[int, dict[Place, str]]:
    """Store the recordings that can be used. Return the pack's size in bytes, and the faults of the others."""
    folder = places[0].folder
    with suppress(FileNotFoundError):  # unless another job has made it meanwhile
        return pack_path(folder, [place[1:] for place in places]).stat().st_size, {}
    origins: dict[Place, Origin] = {}
    faults = {}

    def excerpts() -> Iterator[tuple[Place, Excerpt]]:
        for place in places:
            _, file, onset, offset = place
            try:
                stream = extractor.open(Path(file[0]), onset, offset)
                # Taken afterwards, the digest of a file that is still being copied would vouch for older sound.
                content, sound = content_digest(Path(file[0])), SoundDigest()
                for excerpt in extractor.cut(stream):
                    sound.add(excerpt.samples)
                    yield place, excerpt
                sounds, notes = sample_file(file, extractor) if onset or offset is not None else ([], [])
                origins[place] = Origin(file, onset, offset, content, sound.digests() + sounds, stream.notes + notes)
            except UserError as error:
                faults[place] = str(error)

    windows: dict[Place, list[Window]] = defaultdict(list)
    for batch in batches(excerpts(), lambda pair: pair[1].samples.size, BATCH_SAMPLES):
        owners, own = zip(*batch, strict=True)
        for place, window in zip(owners, extractor.transform(own, device), strict=True):
            windows[place].append(window)
    if not origins:
        return 0, faults
    path = pack_path(folder, [place[1:] for place in origins])
    return write_pack(path, _source_file(extractor), [(origins[place], windows[place]) for place in origins]), faults

"""Each recording's slices, computed once and shared by every fold, seed and job.

Recordings of one folder are computed and stored together, in packs: short clips cost little more than their sound.
A pack appears whole or not at all, and a damaged one is redone.
"""

import inspect
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from asc.data.recording import Recording
from asc.errors import UserError, listing
from asc.features.extractor import BATCH_SAMPLES, CPU, Excerpt, Extractor
from asc.features.packs import Damaged, Entry, pack_path, read_entries, read_values, write_pack
from asc.features.slices import Slices, Window
from asc.features.workers import Workers, batches
from asc.files import code_digest, content_digest, digest, identity
from asc.memory import check_memory

PACK_BYTES = 24_000_000  # of the recordings' files: about what a killed job loses in each thread
LEAST_FILE_BYTES = 100_000  # a smaller file counts as this, which bounds the recordings in a pack
BYTES_A_SECOND = 100_000  # of a stretch of a longer file
ATTEMPTS = 3
SAMPLED_PACKS = 16  # from which the size of the others is judged
PACKAGE = Path(__file__).parents[1]


class Place(NamedTuple):
    folder: Path  # of the packs that may hold a recording
    key: str


Found = dict[Place, tuple[Path, Entry]]


def load_slices(
    recordings: Sequence[Recording],
    extractor: Extractor,
    cache_dir: Path,
    device: torch.device = CPU,
    aside: Sequence[Recording] = (),
) -> tuple[Slices, list[str]]:
    """The slices, on `device`, and the digest of each file's bytes. One error names every file that cannot be used.

    Those `aside` are only cached with the others. A clip's last bits depend on the size of its batch, and training
    magnifies them, so jobs that use different parts of a dataset must form the same packs to get repeatable results.
    """
    source = _source(Path(inspect.getfile(type(extractor.front_end))))
    root = cache_dir / "features" / f"{extractor.front_end.kind}-{digest(extractor.describe(), source)[:16]}"
    places = list(_places(recordings, root))
    for _ in range(ATTEMPTS):
        found = _find(places)
        if not all(place in found for place in places):
            wanted = zip([*places, *_places(aside, root)], [*recordings, *aside], strict=True)
            faults = _fill({place: each for place, each in wanted if place not in found}, extractor, device)
            if own := {faults[place] for place in places if place in faults}:
                raise UserError(f"These recordings cannot be used. Repair or remove them:{listing(sorted(own))}")
            found = _find(places)
        located = [pair for place in places if (pair := found.get(place))]
        if len(located) < len(places):
            continue
        entries = [entry for _, entry in located]
        _check_bands(recordings, entries)
        with suppress(Damaged):  # such packs are gone now, and the next round makes them again
            values, layouts = _gather(located).to(device), [entry.layout for entry in entries]
            slices = Slices.laid_out(values, layouts, extractor.front_end.slice_seconds)
            return slices, [entry.content for entry in entries]
    raise UserError(f"What is written to {root} does not read back. Check that disk, or set cache_dir= to another.")


@cache
def _source(front_end: Path) -> str:
    """Stands for the code that decides what a pack holds. A plug-in's front end lies outside the package."""
    return code_digest(PACKAGE, ("audio", "spectrograms", "features"), [front_end])


def _places(recordings: Sequence[Recording], root: Path) -> Iterator[Place]:
    folder_for = cache(lambda parent: root / digest(parent)[:16])
    for each in recordings:
        path, *state = identity(each.path)
        parent, _, name = path.rpartition(os.sep)
        yield Place(folder_for(parent), f"{name}/{state}/{each.onset}/{each.offset}")


def _find(places: Sequence[Place]) -> Found:
    found = {}
    for folder in {place.folder for place in places}:
        for path in sorted(folder.glob("[!.]*.pack")):
            try:
                found.update({Place(folder, key): (path, entry) for key, entry in read_entries(path).items()})
            except Damaged:
                path.unlink(missing_ok=True)
    return found


def _gather(located: Sequence[tuple[Path, Entry]]) -> torch.Tensor:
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


def _fill(missing: Mapping[Place, Recording], extractor: Extractor, device: torch.device) -> dict[Place, str]:
    """Returns the faults of the recordings that cannot be used."""
    by_folder: dict[Path, list[tuple[str, Recording]]] = defaultdict(list)
    for (folder, key), recording in missing.items():
        by_folder[folder].append((key, recording))
    # Jobs that share a cold cache form the same packs, go through them in different orders, and so split the work.
    packs = [
        (folder, dict(pack))
        for folder, own in by_folder.items()
        for pack in batches(sorted(own), lambda pair: _weight(pair[1]), PACK_BYTES)
    ]
    shuffled = [packs[index] for index in np.random.default_rng().permutation(len(packs))]
    faults, stored, smallest = {}, 0, sys.maxsize
    with Workers() as workers, tqdm(desc="Features", total=len(missing), leave=False, unit="file", disable=None) as bar:
        made = workers.map(lambda pack: _make_pack(pack[0], pack[1], extractor, device), shuffled, ahead=len(packs))
        for done, ((_, recordings), (size, own_faults)) in enumerate(zip(shuffled, made, strict=True), 1):
            faults.update(own_faults)
            bar.update(len(recordings))
            # The order is random, so few of the packs to come are smaller than all those made.
            stored, smallest = stored + size, min(smallest, size)
            to_come = smallest * (len(packs) - done) if done >= SAMPLED_PACKS else 0
            _check_size(stored + to_come, "Judged by the first of them, the slices of these recordings")
    return faults


def _weight(recording: Recording) -> float:
    if recording.offset is None:
        return max(LEAST_FILE_BYTES, recording.path.stat().st_size)
    return max(LEAST_FILE_BYTES, (recording.offset - recording.onset) * BYTES_A_SECOND)


def _make_pack(
    folder: Path, recordings: Mapping[str, Recording], extractor: Extractor, device: torch.device
) -> tuple[int, dict[Place, str]]:
    """Store the recordings that can be used. Return the pack's size in bytes, and the faults of the others."""
    with suppress(FileNotFoundError):  # unless another job has made it meanwhile
        return pack_path(folder, list(recordings)).stat().st_size, {}
    contents, faults = {}, {}

    def excerpts() -> Iterator[tuple[str, Excerpt]]:
        for key, each in recordings.items():
            try:
                stream = extractor.open(each.path, each.onset, each.offset)
                # Taken afterwards, the digest of a file that is still being copied would vouch for older sound.
                content = content_digest(each.path)
                for excerpt in extractor.cut(stream):
                    yield key, excerpt
                contents[key] = content
            except UserError as error:
                faults[Place(folder, key)] = str(error)

    windows: dict[str, list[Window]] = defaultdict(list)
    for batch in batches(excerpts(), lambda pair: pair[1].samples.size, BATCH_SAMPLES):
        keys, own = zip(*batch, strict=True)
        for key, window in zip(keys, extractor.transform(own, device), strict=True):
            windows[key].append(window)
    usable = {key: (content, windows[key]) for key, content in contents.items()}
    return write_pack(folder, usable) if usable else 0, faults

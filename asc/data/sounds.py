"""Each file's rate and length, and which files hold the same sound. The cache remembers both."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import xxhash

from asc.audio import SPECTROGRAM_SUFFIX, open_audio
from asc.code_version import code_digest
from asc.data.generated import in_threads
from asc.errors import UserError
from asc.files import content_digest, digest, identity, mark_used, write_text
from asc.iterables import index_by

# Files are compared by their first 50 ms, then their first 10 s, and only then whole.
COMPARED_SECONDS = (0.05, 10, None)
NO_SOUND = "silent"
FILES_A_TASK = 64


@dataclass
class FileFacts:
    identity: list[int]
    rate: float | None = None  # None for a spectrogram, and for a file that cannot be read
    seconds: float | None = None
    frames: int | None = None  # of a spectrogram
    digests: list[str] = field(default_factory=list)  # of as many of COMPARED_SECONDS as were needed


class Survey:
    """Measures the files of one dataset. Unreadable files are reported later, when features are made."""

    def __init__(self, paths: Iterable[Path], cache_dir: Path | None) -> None:
        identities = {path: identity(path) for path in dict.fromkeys(paths)}
        self.folder = os.path.commonpath({os.path.dirname(name) for name, *_ in identities.values()})  # noqa: PTH120
        self.store = cache_dir and cache_dir / "sounds" / f"{digest(self.folder)[:16]}.json"
        self.known: dict[str, FileFacts] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):  # absent or damaged: it is made again
            if self.store and (stored := json.loads(self.store.read_bytes()))["code"] == _code_version():
                self.known = {name: FileFacts(*facts) for name, facts in stored["files"].items()}
        self.sounds = {}
        for path, (name, *state) in identities.items():
            if name not in self.known or self.known[name].identity != state:
                self.known[name] = FileFacts(list(state))
            self.sounds[path] = self.known[name]
        self._digest_step(self.sounds, 0)
        if self.store:
            mark_used(self.store)

    def copies(self) -> list[list[Path]]:
        """The sets of files with the same samples, in whatever format. Silent files are no copies of each other."""
        candidates = list(self.sounds)
        for step in range(len(COMPARED_SECONDS)):
            self._digest_step(candidates, step)
            digests = {path: tuple(self.sounds[path].digests[: step + 1]) for path in candidates}
            alike = [same for same in index_by(candidates, digests.get).values() if len(same) > 1]
            candidates = [path for same in alike for path in same]
        return [same for same in alike if self.sounds[same[0]].digests[-1] != NO_SOUND]

    def _digest_step(self, paths: Iterable[Path], step: int) -> None:
        if not (pending := [path for path in paths if len(self.sounds[path].digests) == step]):
            return
        tasks = [pending[start : start + FILES_A_TASK] for start in range(0, len(pending), FILES_A_TASK)]
        in_threads(self._add_digests, tasks)
        if self.store:
            files = {name: list(vars(sound).values()) for name, sound in self.known.items()}
            write_text(self.store, json.dumps({"folder": self.folder, "code": _code_version(), "files": files}))

    def _add_digests(self, paths: list[Path]) -> None:
        for path in paths:
            _add_digest(path, self.sounds[path])


def _add_digest(path: Path, sound: FileFacts) -> None:
    """Add the next digest. What is not audio is compared by its size, then by its bytes."""
    is_first = not sound.digests
    with suppress(UserError, OSError, ValueError, IndexError, EOFError):
        if path.suffix.lower() == SPECTROGRAM_SUFFIX:
            sound.frames = (*np.lib.format.open_memmap(path, mode="r").shape, 1)[1] if is_first else sound.frames
        elif is_first or sound.rate:
            _add_audio_digest(path, sound)
            return
    size = sound.identity[0]
    sound.digests.append(str(size) if is_first else content_digest(path) if size else NO_SOUND)


def _add_audio_digest(path: Path, sound: FileFacts) -> None:
    seconds = COMPARED_SECONDS[len(sound.digests)]
    if sound.digests and seconds and (sound.seconds or 0) < 2 * seconds:
        seconds = None
    stream = open_audio(path, 0.0, seconds)
    hashed, has_sound = xxhash.xxh3_64(f"{stream.rate:g}".encode()), False
    for block in stream.blocks:
        hashed.update(block.T.tobytes())
        has_sound = has_sound or bool(block.any())
    sound.rate, sound.seconds = stream.rate, stream.seconds
    steps = 1 if seconds else len(COMPARED_SECONDS) - len(sound.digests)
    sound.digests += [hashed.hexdigest() if has_sound else NO_SOUND] * steps


@cache
def _code_version() -> str:
    return code_digest(["audio"], [Path(__file__)])

"""The digests of files' bytes, remembered in the cache, so that a file is read again only when it may have changed."""

import json
import os
from contextlib import suppress
from pathlib import Path

from asc.files import Identity, content_digest, digest, mark_used, write_text

FOLDER = "digests"


class Contents:
    """Stored as a small JSON file for each folder of recordings."""

    def __init__(self, cache_dir: Path) -> None:
        self._store = cache_dir / FOLDER
        self._known: dict[str, dict[str, list]] = {}  # by folder and name: the rest of its identity, then its digest
        self._changed: set[str] = set()

    def of(self, file: Identity) -> str:
        path, *state = file
        folder, name = os.path.split(path)
        if folder not in self._known:
            self._known[folder] = self._read(folder)
        known = self._known[folder]
        if known.get(name, [])[:-1] != state:
            known[name] = [*state, content_digest(Path(path))]
            self._changed.add(folder)
        return known[name][-1]

    def are(self, file: Identity, earlier: Identity, content: str) -> bool:
        """Whether a file still has the bytes that it had. Dates and inodes also change with chmod, touch or a copy."""
        try:
            return file == earlier or (file[1] == earlier[1] and self.of(file) == content)
        except OSError:
            return False

    def save(self) -> None:
        """Without the file, or with another job's in its place, digests are only worked out again."""
        with suppress(OSError):
            for folder in self._known.keys() - self._changed:
                mark_used(self._path(folder))
            while self._changed:
                folder = self._changed.pop()
                write_text(self._path(folder), json.dumps({"folder": folder, "files": self._known[folder]}))

    def _read(self, folder: str) -> dict[str, list]:
        try:
            return json.loads(self._path(folder).read_bytes())["files"]
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _path(self, folder: str) -> Path:
        return self._store / f"{digest(folder)}.json"

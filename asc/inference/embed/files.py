"""Writing embeddings of any length in bounded memory."""

import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from asc.errors import UserError
from asc.inference.embed.embedding import Embedding


class EmbeddingWriter:
    """Keeps the embeddings of whole recordings in a temporary file, and only their times in memory."""

    def __init__(self, file: IO[bytes], columns: list[str]) -> None:
        self.file, self.columns, self.size = file, columns, len(columns)
        self.windows: list[tuple[str, np.ndarray, np.ndarray]] = []  # path, onsets, offsets

    def add(self, path: str, embeddings: Iterator[Embedding]) -> None:
        """A recording that turns out to be bad leaves nothing behind."""
        position, count = self.file.tell(), len(self.windows)
        try:
            for onsets, offsets, values in embeddings:
                self.file.write(values.astype("<f4", copy=False).tobytes())
                self.windows.append((path, onsets, offsets))
        except UserError:
            self.file.truncate(self.file.seek(position))
            del self.windows[count:]
            raise

    def rows(self) -> Iterator[list[object]]:
        yield ["path", "onset", "offset", *self.columns]
        self.file.seek(0)
        for path, onsets, offsets in self.windows:
            values = np.frombuffer(self.file.read(4 * len(onsets) * self.size), "<f4").reshape(-1, self.size)
            for onset, offset, row in zip(onsets.round(6).tolist(), offsets.round(6).tolist(), values, strict=True):
                yield [path, onset, offset, *row]

    def save_npz(self, path: Path) -> None:
        names, onsets, offsets = zip(*self.windows, strict=True)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        recording = np.repeat([numbers[name] for name in names], list(map(len, onsets)))
        with path.open("wb") as stream:
            np.savez(
                stream,
                paths=list(numbers),
                columns=self.columns,
                recording=recording,
                onsets=np.concatenate(onsets),
                offsets=np.concatenate(offsets),
            )
        with zipfile.ZipFile(path, "a") as archive, archive.open("values.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(recording), self.size)}
            np.lib.format.write_array_header_1_0(member, header)
            self.file.seek(0)
            shutil.copyfileobj(self.file, member)

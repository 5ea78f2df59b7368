"""Matrices that may be larger than memory."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from weakref import WeakSet

import torch

from asc.files import naming_a_full_disk

IN_MEMORY_BYTES = 1 << 25  # a smaller matrix is not worth a file
BLOCK_BYTES = 1 << 20

_mappings: WeakSet[mmap.mmap] = WeakSet()


def mapped_zeros(n_rows: int, n_columns: int, folder: Path) -> torch.Tensor:
    """A float32 matrix in a temporary file, which goes when the matrix or the process does."""
    if (size := 4 * n_rows * n_columns) < IN_MEMORY_BYTES:
        return torch.zeros(n_rows, n_columns)
    with naming_a_full_disk(folder), TemporaryFile(dir=folder) as file:
        # Writing reserves the space. In a sparse file, a full disk would kill the process.
        file.writelines([bytes(BLOCK_BYTES)] * -(-size // BLOCK_BYTES))
        file.flush()
        _mappings.add(mapping := mmap.mmap(file.fileno(), size))
    return torch.frombuffer(mapping, dtype=torch.float32).view(n_rows, n_columns)


@contextmanager
def scattered_reads() -> Iterator[None]:
    """For a row that is not in memory, the system would otherwise read hundreds of its neighbours too."""
    mappings = list(_mappings) if hasattr(mmap, "MADV_RANDOM") else []
    for mapping in mappings:
        mapping.madvise(mmap.MADV_RANDOM)
    yield
    for mapping in mappings:
        mapping.madvise(mmap.MADV_NORMAL)

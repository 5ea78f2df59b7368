"""Matrices that may be larger than memory."""

import mmap
from pathlib import Path
from tempfile import TemporaryFile

import torch

from asc.files import naming_a_full_disk

IN_MEMORY_BYTES = 1 << 25  # a smaller matrix is not worth a file
BLOCK_BYTES = 1 << 20


def mapped_zeros(n_rows: int, n_columns: int, folder: Path) -> torch.Tensor:
    """A float32 matrix in a temporary file, which goes when the matrix or the process does."""
    if (size := 4 * n_rows * n_columns) < IN_MEMORY_BYTES:
        return torch.zeros(n_rows, n_columns)
    with naming_a_full_disk(folder), TemporaryFile(dir=folder) as file:
        # Writing reserves the space. In a sparse file, a full disk would kill the process.
        file.writelines([bytes(BLOCK_BYTES)] * -(-size // BLOCK_BYTES))
        file.flush()
        return torch.frombuffer(mmap.mmap(file.fileno(), size), dtype=torch.float32).view(n_rows, n_columns)

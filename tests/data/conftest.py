import zlib

import numpy as np
import pytest
import soundfile


@pytest.fixture
def put(tmp_path):
    """Writes files beneath a dataset's folder. A name alone is synthetic noise, of its own unless `like` another."""
    root = tmp_path / "birds"

    def write(*names, texts=None, seconds=3.0, like=None, **options):
        for name in [*names, *(texts or {})]:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
        for name in names:
            rng = np.random.default_rng(zlib.crc32((like or name).encode()))
            soundfile.write(root / name, rng.integers(-9999, 9999, round(8000 * seconds), np.int16), 8000, **options)
        for name, text in (texts or {}).items():
            (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return root

    return write

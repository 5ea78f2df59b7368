import csv

import numpy as np
import pytest


@pytest.fixture(scope="session")
def noisy(tmp_path_factory):
    """`data.root` for synthetic spectrograms of three classes that overlap, so that training has work to do."""
    root, rng = tmp_path_factory.mktemp("noisy"), np.random.default_rng(0)
    for number, label in enumerate("abc"):
        (root / label).mkdir()
        for clip in range(10):
            level = 1 + 0.5 * (np.arange(12) // 4 == number) + 0.4 * rng.random(12)
            np.save(root / label / f"{clip}.npy", level[:, None] * rng.random((12, 100)))
    return [f"data.root={root}", "data.frame_seconds=0.02"]


@pytest.fixture(scope="session")
def curves():
    def read(run):
        with (run / "curves/metrics.csv").open() as stream:
            return [{key: float(cell) for key, cell in row.items() if cell} for row in csv.DictReader(stream)]

    return read

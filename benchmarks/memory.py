"""Training on features that are several times larger than the memory that the whole process may take.

The cap is Linux's limit on a process's data. It counts all that is allocated, and not the pages of mapped files,
which the system can drop at any time. The spectrograms are synthetic.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import time_text
from benchmarks.processes import ASC, measure

CAP_BYTES = 1_600_000_000
N_FILES, N_CLASSES = 160, 4
FRAME_SECONDS = 0.02
CASES = {  # bands, and the settings with which each value of a spectrogram is a value of its features
    "tnmf_as": (291, "features.slice_seconds=0.02 model.n_components=128 trainer.max_epochs=1"),
    "cnn": (64, "model.width=8 trainer.max_steps=1000"),
}


class Capped(NamedTuple):
    model: str
    n_bytes: int
    seconds: float
    accuracy: float

    def cells(self) -> dict[str, str]:
        sizes = {"features": f"{self.n_bytes / 1e9:.1f} GB", "cap": f"{CAP_BYTES / 1e9:.1f} GB"}
        return {"model": self.model, **sizes, "time": time_text(self.seconds), "accuracy": f"{self.accuracy:.0%}"}


def write_spectrograms(root: Path, n_bands: int) -> None:
    """Each class is a little louder in bands of its own. Four fifths, the training side, are four times the cap."""
    random, n_frames = np.random.default_rng(0), 5 * CAP_BYTES // (4 * n_bands * N_FILES) + 25
    for number in range(N_FILES):
        levels = 1 + 0.5 * (np.arange(n_bands) * N_CLASSES // n_bands == number % N_CLASSES)
        (folder := root / f"class {number % N_CLASSES}").mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{number}.npy", (levels[:, None] * random.random((n_bands, n_frames))).astype(np.float16))


def run() -> Iterator[Capped]:
    for model, (n_bands, settings) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            data, cache, runs = (Path(scratch, name) for name in ("data", "cache", "runs"))
            write_spectrograms(data, n_bands)
            overrides = [f"data.root={data}", f"data.frame_seconds={FRAME_SECONDS}", *settings.split()]
            overrides += [f"model={model}", f"cache_dir={cache}", f"output_dir={runs}"]
            cost = measure("prlimit", f"--data={CAP_BYTES}", ASC, "train", *overrides)
            (metrics,) = (json.loads(path.read_bytes()) for path in runs.glob("*/metrics.json"))
            n_bytes = sum(path.stat().st_size for path in cache.rglob("*.pack"))
            yield Capped(model, n_bytes, cost.seconds, metrics["accuracy"])

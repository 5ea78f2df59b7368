"""Datasets of other sizes and shapes than the defaults were chosen on. Their accuracies mean nothing.

Their sound is cut from the benchmarks' dataset. A few hundred files are written, and the other names are links to them.
"""

import gzip
import os
from collections import defaultdict
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from asc.audio import open_audio, resample
from asc.files import digest
from benchmarks.harness import CACHE, ROOT, source_dataset

MOST_WRITTEN = 300
TAU_LISTS = "metadata/TAU-urban-acoustic-scenes-2022-mobile-development"

Lists = dict[str, list[tuple[str, str]]]  # the files and labels in each of a DCASE dataset's lists


@dataclass(frozen=True)
class Workload:
    title: str
    n_files: int
    seconds: float
    rate: int = 44100
    channels: int = 2
    subtype: str = "PCM_16"
    n_classes: int = 15

    @property
    def root(self) -> Path:
        """The dataset's folder, which is written on first use."""
        root = CACHE / "benchmarks" / digest(repr(self), ROOT)[:12]
        if not (root / "meta.csv").exists():
            lists = self.lists()
            self._write_audio(root, lists)
            for name, rows in sorted(lists.items()):  # meta.csv comes last
                (root / name).parent.mkdir(exist_ok=True)
                (root / name).write_text("".join(f"{file}\t{label}\n" for file, label in rows))
        return root

    def lists(self) -> Lists:
        """Three quarters to train on, in recordings of five clips."""
        names = [f"audio/r{number // 5}_{number}_0.wav" for number in range(self.n_files)]
        rows = [(name, f"class {number % self.n_classes}") for number, name in enumerate(names)]
        train, test = rows[: len(rows) * 3 // 4], rows[len(rows) * 3 // 4 :]
        return {
            "meta.csv": rows,
            "evaluation_setup/fold1_train.csv": train,
            "evaluation_setup/fold1_evaluate.csv": test,
        }

    def _write_audio(self, root: Path, lists: Lists) -> None:
        """Each class and side has files of its own, since a copy in another would be refused."""
        names, sources = defaultdict(list), defaultdict(list)
        tested = {_location(name) for name, _ in lists["evaluation_setup/fold1_evaluate.csv"]}
        for name, label in lists["meta.csv"]:
            names[label, _location(name) in tested].append(root / name)
        for recording in source_dataset().recordings:
            sources[recording.label].append(recording.path)
        gains = iter(np.linspace(1, 0.5, MOST_WRITTEN + len(names)))
        (root / "audio").mkdir(parents=True, exist_ok=True)
        for own, clips in zip(names.values(), cycle(map(cycle, sources.values()))):
            written = own[: max(1, MOST_WRITTEN // len(names))]
            for path in written:
                stream = open_audio(next(clips))
                samples = resample(stream.whole(), stream.rate, self.rate).clip(-1, 1) * next(gains)
                rows_of_channels = samples[np.arange(self.channels) % len(samples)].T
                shape = round(self.seconds * self.rate), self.channels
                soundfile.write(path, np.resize(rows_of_channels, shape), self.rate, self.subtype)
            for path, target in zip(own[len(written) :], cycle(written)):
                path.unlink(missing_ok=True)
                path.symlink_to(target.name)


def _location(name: str) -> str:
    """In TAU's names, the scene, the city and the place. Another name stands for itself."""
    return "-".join(name.split("-")[:3])


@dataclass(frozen=True)
class TAU(Workload):
    """The first of every so many files in TAU 2022's own lists, where ASC_TEST_DATA holds them."""

    def lists(self) -> Lists:
        folder = Path(os.environ.get("ASC_TEST_DATA", ""), TAU_LISTS)
        if not folder.is_dir():
            return super().lists()
        lists = {}
        for name in ("meta.csv", "evaluation_setup/fold1_train.csv", "evaluation_setup/fold1_evaluate.csv"):
            lines = gzip.decompress((folder / f"{name}.gz").read_bytes()).decode().splitlines()
            lists[name] = [tuple(line.split("\t")[:2]) for line in lines[1:]]
        kept = set(lists["meta.csv"][:: len(lists["meta.csv"]) // self.n_files])
        return {name: [row for row in rows if row in kept] for name, rows in lists.items()}


FEW = Workload("20 files of 5 s", 20, 5, n_classes=4)
SCENES = Workload("1200 clips of 10 s at 48 kHz", 1200, 10, rate=48000)
LONG = Workload("300 clips of 30 s at 96 kHz, 24-bit", 300, 30, rate=96000, channels=1, subtype="PCM_24")
CLASSES = Workload("2000 clips of 5 s in 50 classes", 2000, 5, channels=1, n_classes=50)
SHORT = TAU("23,035 clips of 1 s", 23_035, 1, channels=1, subtype="PCM_24", n_classes=10)
SHORT_TENFOLD = TAU("230,350 clips of 1 s", 230_350, 1, channels=1, subtype="PCM_24", n_classes=10)
PAPER = Workload("70,200 slices", 4680, 10)
PAPER_TENFOLD = Workload("702,000 slices", 46_800, 10)

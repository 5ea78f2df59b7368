"""ESC's clips, from ASC_TEST_DATA, and models trained on a choice of them."""

import contextlib
import csv
import io
import os
from pathlib import Path
from typing import NamedTuple

import soundfile

from asc.cli.main import main
from asc.files import write_csv

STEADY = ("rain", "sea_waves", "helicopter", "chainsaw", "crackling_fire")  # ESC-10's classes without silence


class Clip(NamedTuple):
    path: Path
    label: str
    fold: int
    group: str

    def read(self):
        return soundfile.read(self.path)


def esc10() -> list[Clip]:
    root = Path(os.environ["ASC_TEST_DATA"], "esc10")
    rows = csv.DictReader((root / "meta.csv").read_text().splitlines())
    return [Clip(root / row["path"], row["label"], int(row["fold"]), row["group"]) for row in rows]


def esc50() -> list[Clip]:
    root = Path(os.environ["ASC_TEST_DATA"], "esc50")
    paths = {path.stem: path for path in (root / "audio").iterdir()}
    rows = csv.DictReader((root / "meta/esc50.csv").read_text().splitlines())
    return [Clip(paths[Path(row["filename"]).stem], row["category"], int(row["fold"]), row["src_file"]) for row in rows]


def rewritten(clips: list[Clip], folder: Path, change) -> list[Clip]:
    """Copies as WAV files. `change` takes and gives samples and their rate."""
    folder.mkdir()
    copies = [clip._replace(path=folder / f"{clip.path.stem}.wav") for clip in clips]
    for clip, copy in zip(clips, copies, strict=True):
        soundfile.write(copy.path, *change(*clip.read()), subtype="FLOAT")
    return copies


def trained(folder: Path, train: list[Clip], test: list[Clip], overrides: list[str]) -> Path:
    """The run's folder. Without test clips it is a finished model. The cache is kept in `folder`."""
    name = f"set{len(list(folder.glob('set*.csv')))}"
    rows = [[clip.path, clip.label, clip.group, "test" if clip in test else "train"] for clip in train + test]
    write_csv(folder / f"{name}.csv", [row[: 4 if test else 3] for row in [["path", "label", "group", "split"], *rows]])
    settings = [f"data.root={folder / name}.csv", f"data.fold={1 if test else 'all'}", *overrides]
    with contextlib.redirect_stdout(io.StringIO()):
        if main(["train", f"cache_dir={folder / 'cache'}", f"output_dir={folder / name}", *settings]):
            raise SystemExit(f"Training failed: {' '.join(settings)}")
    return next((folder / name).glob("*/run.json")).parent

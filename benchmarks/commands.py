"""Sweeps, reports, the commands that use a model and the Python API, each beside its floor."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

import asc
from asc.models.saved import load_model
from benchmarks import floors
from benchmarks.harness import best_seconds, time_text
from benchmarks.processes import ASC, CHECKOUT, measure, python, stage_seconds, train
from benchmarks.stages import imports
from benchmarks.workloads import FEW, LONG, SCENES, SHORT, Workload

QUICKLY = "trainer.max_epochs=1"


class Command(NamedTuple):
    work: str
    seconds: float
    floor: float | None = None
    note: str = ""

    def cells(self) -> dict[str, str]:
        floor, ratio = (time_text(self.floor), f"{self.seconds / self.floor:.1f}x") if self.floor else ("", "")
        return {"work": self.work, "time": time_text(self.seconds), "floor": floor, "ratio": ratio, "note": self.note}


def files_of(workload: Workload) -> list[Path]:
    floors.read_through(paths := sorted((workload.root / "audio").iterdir()))
    return paths


def sweeps(folder: Path) -> Iterator[Command]:
    yield Command("training's imports", imports().seconds, note=f"{imports().gigabytes:.2f} GB")
    yield Command("`train.py` on the demo, which it first writes", train(folder, output="first")[0].seconds)
    beyond = {}
    for jobs in (1, 11):
        cost, runs = train(folder, "-m", "model.n_components=32", f"seed=range({jobs})", "force=true", output=f"{jobs}")
        fitting = sum(stage_seconds(run)[stage] for run in runs for stage in ("nmf", "tnmf", "scoring"))
        beyond[jobs] = cost.seconds - fitting
    yield Command("a sweep's job on the demo, beyond fitting and scoring", (beyond[11] - beyond[1]) / 10)
    pair = ["-m", "model.epochs=40", "data.fold=1,2", "force=true"]
    serial, parallel = (train(folder, *pair, *more, output="pair")[0] for more in ([], ["hydra/launcher=joblib"]))
    yield Command("two 40-epoch jobs, side by side", parallel.seconds, note=f"{time_text(serial.seconds)} in turn")
    cost, runs = train(folder, "experiment=best", f"data.root={FEW.root}", output="best")
    yield Command(f"`experiment=best`, {FEW.title}", cost.seconds, note="one fold and the refit")


def reports(folder: Path) -> Iterator[Command]:
    sweep = ["-m", "model=dnn_cqt", "model.hidden=[8],[16]", "seed=range(4)", QUICKLY, f"data.root={SHORT.root}"]
    _, runs = train(folder, *sweep, output="sweep")
    tables = [run / name for run in runs for name in ("predictions.csv", "clips.csv")]
    reading = best_seconds(lambda: [list(csv.reader(path.read_text().splitlines())) for path in tables])
    floor = python("-c", "import hydra, numpy", repeats=3).seconds + reading
    cost = python(CHECKOUT / "evaluate.py", f"runs={folder / 'sweep'}", repeats=2)
    yield Command(f"`evaluate.py`, {len(runs)} runs on {SHORT.title}", cost.seconds, floor)


def using(folder: Path) -> Iterator[Command]:
    _, (nmf,) = train(folder, f"data.root={FEW.root}", QUICKLY)
    _, (frames,) = train(folder, f"data.root={FEW.root}", "model=cl_bn", QUICKLY)
    start = python("-c", "import torch", repeats=5).seconds

    def least(run: Path, paths: list[Path], seconds: float) -> float:
        (model,) = load_model(run).members
        return floors.hearing(paths) + floors.applying(model, seconds / model.slice_seconds)

    def timed(verb: str, run: Path, title: str, paths: list[Path], seconds: float, *options: object) -> Command:
        audio = paths[0] if len(paths) == 1 else paths[0].parent
        cost = measure(ASC, verb, run, audio, *options, "--force", repeats=3 if seconds < 60 else 1)
        note = f"{seconds / cost.seconds:.0f}x real time; {cost.gigabytes:.2f} GB"
        work = f"`asc {verb}`, `{run.name.partition('-')[0]}`, {title}"
        return Command(work, cost.seconds, start + least(run, paths, seconds), note)

    yield Command("`asc --help`", measure(ASC, "--help", repeats=3).seconds)
    one = files_of(SCENES)[:1]
    yield timed("predict", nmf, "one clip of 10 s", one, 10)
    yield timed("explain", nmf, "one clip of 10 s", one, 10, "-o", folder / "why.html")
    for workload in (SCENES, LONG, SHORT):
        yield timed("predict", nmf, workload.title, files_of(workload), workload.n_files * workload.seconds)
    scenes = SCENES.title, files_of(SCENES), SCENES.n_files * SCENES.seconds
    yield timed("predict", frames, *scenes)
    for suffix in ("npz", "csv"):
        yield timed("embed", nmf, f"{scenes[0]}, to .{suffix}", *scenes[1:], "-o", folder / f"features.{suffix}")
    for minutes in (10, 180):
        with soundfile.SoundFile(path := folder / f"{minutes}.wav", "w", 16000, 1) as file:
            for minute in range(minutes):
                file.write(np.random.default_rng(minute).uniform(-1, 1, 60 * 16000) * 0.1 * (1 + minute % 3))
        for verb, run in (("predict", nmf), ("segment", frames)):
            yield timed(verb, run, f"{minutes} minutes at 16 kHz", [path], 60 * minutes)

    model, (samples, rate), short = asc.load(nmf), soundfile.read(one[0], dtype="float32"), files_of(SHORT)[:5000]
    for work, call, floor in (
        ("`predict`, a path of 10 s", lambda: model.predict(one[0]), least(nmf, one, 10)),
        ("`predict`, an array of 10 s", lambda: model.predict(samples, rate), least(nmf, one, 10)),
        ("`segment`, a path of 10 s", lambda: model.segment(one[0]), least(nmf, one, 10)),
        ("`embed`, a path of 10 s", lambda: model.embed(one[0]), least(nmf, one, 10)),
        ("`predict`, 5000 paths of 1 s", lambda: model.predict(short), least(nmf, short, 5000)),
    ):
        yield Command(f"Python, `tnmf_as`: {work}", best_seconds(call, 3 if "5000" in work else 10), floor)


def run() -> Iterator[Command]:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (sweeps, reports, using):
            yield from part(Path(scratch))

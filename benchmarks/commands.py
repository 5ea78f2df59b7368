"""`python -m benchmarks.commands` times the commands as users run them, each in a process of its own.

It trains on the dataset of audio files at ASC_BENCH_DATA, or else on the synthetic demo.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from asc.data.sources import demo

ASC = str(Path(sys.executable).with_name("asc"))
ROOT = os.environ.get("ASC_BENCH_DATA")
Line = tuple[str, str]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak


def measure(*command: object, repeats: int = 1) -> Cost:
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        costs.append(
            Cost(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)
        )
    return min(costs)


def train(folder: Path, output: str, *overrides: object) -> tuple[Cost, list[dict[str, float]]]:
    """The command's cost, and each run's seconds by stage."""
    cost = measure(ASC, "train", f"cache_dir={folder / 'cache'}", f"output_dir={folder / output}", *overrides)
    return cost, [json.loads(path.read_bytes())["seconds"] for path in (folder / output).glob("*/metrics.json")]


def one_fold(folder: Path) -> Iterator[Line]:
    data = [f"data.root={ROOT}"] if ROOT else []
    imports = measure(sys.executable, "-c", "import asc.training.run, asc.training.tnmf, asc.evaluation.plots")
    yield "training's imports", f"{imports.seconds:.1f} s, {imports.gigabytes:.2f} GB"
    for name, output, more in (
        ("cold cache", "cold", []),
        ("warm features, exact solver", "warm", ["model.solver=exact", "seed=1"]),
    ):
        cost, (stages,) = train(folder, output, *data, *more)
        parts = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in stages.items())
        yield (
            f"a TNMF-AS fold, {name}",
            f"{cost.seconds:.0f} s ({parts}); {cost.gigabytes - imports.gigabytes:.2f} GB beyond the imports",
        )


def sweeps(folder: Path) -> Iterator[Line]:
    train(folder, "first", "model=nmf")  # writes the demo and its features
    beyond = {}
    for jobs in (1, 11):
        cost, runs = train(folder, f"sweep{jobs}", "-m", "model.n_components=32", f"seed=range({jobs})", "force=true")
        beyond[jobs] = cost.seconds - sum(run[stage] for run in runs for stage in ("nmf", "tnmf", "scoring"))
    yield "a sweep's job on the demo, beyond fitting and scoring", f"{(beyond[11] - beyond[1]) / 10:.2f} s"
    jobs = ["-m", "model.epochs=40", "data.fold=1,2", "force=true"]
    serial, parallel = (train(folder, "pair", *jobs, *more)[0] for more in ([], ["hydra/launcher=joblib"]))
    yield "two 40-epoch jobs on the demo", f"{serial.seconds:.1f} s in turn, {parallel.seconds:.1f} s side by side"


def using(folder: Path) -> Iterator[Line]:
    model = next((folder / "cold").glob("*/model.pt"))
    clips = [each.path for each in demo(Path(ROOT) if ROOT else None, folder / "cache").recordings[:500]]
    yield "`asc --help`", f"{measure(ASC, '--help', repeats=3).seconds:.2f} s"
    torch, one = (
        measure(sys.executable, "-c", "import torch", repeats=3),
        measure(ASC, "predict", model, clips[0], repeats=3),
    )
    yield "`asc predict`, one file", f"{one.seconds:.2f} s, against {torch.seconds:.2f} s for `import torch`"
    duration = sum(soundfile.info(clip).duration for clip in clips)
    speed = duration / measure(ASC, "predict", model, *clips).seconds
    yield f"`asc predict`, TNMF-AS, {len(clips)} files", f"{speed:.0f}x real time"

    train(folder, "frames", "model=cl_bn", "trainer.max_epochs=1")
    for minutes in (10, 180):
        with soundfile.SoundFile(folder / f"{minutes}.wav", "w", 16000, 1) as file:
            for minute in range(minutes):
                file.write(np.random.default_rng(minute).uniform(-1, 1, 60 * 16000) * 0.1 * (1 + minute % 3))
    for name, command in (
        ("`asc predict`, TNMF-AS", ["predict", model]),
        ("`asc segment`, `cl_bn`", ["segment", folder / "frames"]),
    ):
        short, long = (measure(ASC, *command, folder / f"{minutes}.wav") for minutes in (10, 180))
        memory = f"{long.gigabytes:.2f} GB, against {short.gigabytes:.2f} GB for 10 minutes"
        yield f"{name}, 3 hours of 16 kHz noise", f"{180 * 60 / long.seconds:.0f}x real time; {memory}"


if __name__ == "__main__":
    print("| work | cost |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for part in (one_fold, sweeps, using):
            for work, cost in part(Path(scratch)):
                print(f"| {work} | {cost} |", flush=True)

"""Runs commands as users do, each in a process of its own."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from asc.evaluation.runs.run_folder import read_json

ASC = Path(sys.executable).with_name("asc")
CHECKOUT = Path(__file__).parents[1]
# A process inherits its parent's peak memory, so a small one must start it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e9)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak


def measure(*command: object, repeats: int = 1) -> Cost:
    launcher = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    return min(Cost(*map(float, subprocess.check_output(launcher).split())) for _ in range(repeats))


def python(*arguments: object, repeats: int = 1) -> Cost:
    return measure(sys.executable, *arguments, repeats=repeats)


def train(folder: Path, *overrides: object, output: str = "runs") -> tuple[Cost, list[Path]]:
    """The cost of `train.py` with its cache in `folder`, and the runs that it added."""
    before = set((folder / output).glob("*/run.json"))
    cost = python(CHECKOUT / "train.py", f"cache_dir={folder / 'cache'}", f"output_dir={folder / output}", *overrides)
    return cost, sorted(path.parent for path in set((folder / output).glob("*/run.json")) - before)


def stage_seconds(run: Path) -> dict[str, float]:
    return read_json(run / "run.json")["seconds"]

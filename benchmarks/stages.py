"""Every model and front end through `train.py`, each stage beside its floor."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from asc.data.layouts import read_dataset
from asc.models.saved import load_model
from asc.store.features import FeatureStore
from benchmarks import floors
from benchmarks.harness import beside_floor, time_text
from benchmarks.processes import Cost, python, stage_seconds, train
from benchmarks.workloads import CLASSES, FEW, LONG, SCENES, Workload

BRIEF = "trainer.max_epochs=3"
COLUMNS = {"tnmf": "training", "classifier": "training", "network": "training"}
PLAN = [
    (FEW, ["model=tnmf_as", "model=cl_bn"]),
    (
        SCENES,
        [
            *(f"model={name}" for name in ("tnmf_as", "tnmf", "nmf", "dnn_cqt", "dnn_nmf", "dnn_m", "baseline")),
            *(f"model={name}" for name in ("svm", "mlp", "cl_bn", "ae_bn")),
            "model=tnmf_as model.solver=exact",
            f"model=dnn_m optimiser=sgd {BRIEF}",
            f"model=tnmf_as features=modulation {BRIEF}",
            f"model=tnmf_as features=mel {BRIEF}",
            f"model=cl_bn features=fbank_conventional {BRIEF}",
            f"model=cnn {BRIEF}",
        ],
    ),
    (LONG, [f"model=tnmf_as {BRIEF}", f"model=cl_bn {BRIEF}"]),
    (CLASSES, [f"model=tnmf_as model.n_components=1024 {BRIEF}", "model=dnn_m model.n_components=1024", "model=cl_bn"]),
]


class Stages(NamedTuple):
    data: str
    settings: str
    stages: dict[str, tuple[float, float]]  # seconds, and their floor
    cached: bool  # whether the features were
    cost: Cost

    def cells(self) -> dict[str, str]:
        cells = dict.fromkeys(["features", "nmf", "coding", "training", "svm", "scoring"], "")
        cells |= {COLUMNS.get(name, name): beside_floor(*pair) for name, pair in self.stages.items()}
        cells["features"] = "cached: " * self.cached + cells["features"]
        whole, memory = time_text(self.cost.seconds), f"{self.cost.gigabytes - imports().gigabytes:.2f}"
        return {"data": self.data, "settings": f"`{self.settings}`", **cells, "in all": whole, "GB": memory}


@cache
def imports() -> Cost:
    modules = "asc.training.run, asc.training.tnmf, asc.evaluation.plots"
    return python("-c", f"from asc.cli.process import tune_process; tune_process(); import {modules}", repeats=2)


def measured(title: str, root: Path, commands: Sequence[str]) -> Iterator[Stages]:
    """The commands in turn, on one cache that starts empty. None reuses another's fits."""
    split, extracted = read_dataset(root).split(1), set()
    recordings = [*split.train, *split.test]
    floors.read_through([each.path for each in recordings])
    with tempfile.TemporaryDirectory() as scratch:
        for command in commands:
            cost, (run,) = train(Path(scratch), f"data.root={root}", "force=true", "paper=true", *command.split())
            (model,) = load_model(run).members
            slices, _ = FeatureStore(model.extractor, Path(scratch, "cache")).load(recordings)
            n_train, cached = len(slices.between(0, len(split.train))), model.extractor in extracted
            extracted.add(model.extractor)
            least = {
                "features": floors.checking(recordings, slices.values.nbytes)
                if cached
                else floors.hearing([each.path for each in recordings]),
                "scoring": floors.applying(model, len(slices) - n_train),
            }
            stages = {
                stage: (seconds, least.get(stage) or floors.learning(run, model, stage, n_train))
                for stage, seconds in stage_seconds(run).items()
            }
            yield Stages(title, command, stages, cached, cost)


def of_plan(plan: Sequence[tuple[Workload, list[str]]]) -> Iterator[Stages]:
    for workload, commands in plan:
        yield from measured(workload.title, workload.root, commands)


def run() -> Iterator[Stages]:
    return of_plan(PLAN)

"""The same commands on some data and on ten times as much. The first is a whole fold of the benchmarks' dataset."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, SOURCE
from benchmarks.stages import Stages, measured, of_plan
from benchmarks.workloads import PAPER, PAPER_TENFOLD, SHORT, SHORT_TENFOLD

COMMANDS = ["model=tnmf_as trainer.max_epochs=1", "model=dnn_m trainer.max_epochs=1"]


def run() -> Iterator[Stages]:
    if ROOT:
        yield from measured(SOURCE, Path(ROOT), ["model=tnmf_as", "model=tnmf_as model.solver=exact"])
    yield from of_plan([(workload, COMMANDS) for workload in (PAPER, PAPER_TENFOLD, SHORT, SHORT_TENFOLD)])

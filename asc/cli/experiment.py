"""`experiment=`: a table's sweeps over all the dataset's folds, then its report."""

from collections.abc import Callable
from typing import Any

from asc.cli.build import as_path, open_dataset, primitives
from asc.cli.hydra_app import SWEEP_FLAGS, key_of, run_hydra

GROUPS = ("model", "features", "optimiser", "seed", "data.fold", "data.channels", "hydra")


def run_experiment(arguments: list[str], launch: Callable[[list[str]], None]) -> None:
    """An experiment lists sweeps as command lines. The user's own overrides replace theirs, key by key."""
    arguments = [argument for argument in arguments if argument not in SWEEP_FLAGS]
    found: dict[str, Any] = {}
    unswept = [argument for argument in arguments if not key_of(argument).startswith(GROUPS)]
    run_hydra("train", lambda config: found.update(primitives(config)), unswept)
    if not found:  # --help or --cfg
        return
    experiment, output_dir = found["experiment"], as_path(found["output_dir"])
    folds = ",".join(map(str, open_dataset(found["data"], as_path(found["cache_dir"])).folds))
    own = [argument for argument in arguments if key_of(argument) != "experiment"]
    replaced = set(map(key_of, own))
    for sweep in experiment["sweeps"]:
        preset = {key_of(each): each for each in f"data.fold={folds} {experiment['common']} {sweep}".split()}
        launch(["-m", *(each for key, each in preset.items() if key not in replaced), *own])

    from asc.cli import evaluate

    shared = [argument for argument in own if key_of(argument).startswith(("logger", "output_dir", "cache_dir"))]
    runs = [each.replace("output_dir=", "runs=", 1) for each in shared]
    if "output_dir" not in replaced:
        runs.append(f"runs={output_dir}")
    evaluate.main([*runs, *experiment["report"].split()])

"""`experiment=`: a table's sweeps over all the dataset's folds, its report, and perhaps a last fit on everything."""

from collections.abc import Callable
from typing import Any

from asc.cli import evaluate
from asc.cli.build import as_path, check_keys, open_dataset, primitives
from asc.cli.hydra_app import SWEEP_FLAGS, key_of, run_hydra, swept_over
from asc.errors import UserError

SWEPT = ("model", "features", "optimiser", "trainer", "seed", "calibrate", "data.fold", "data.channels", "hydra")


def run_experiment(arguments: list[str], launch: Callable[[list[str]], None]) -> None:
    """An experiment lists sweeps as command lines. The user's own overrides replace theirs, key by key."""
    arguments = [argument for argument in arguments if argument not in SWEEP_FLAGS]
    config: dict[str, Any] = {}
    unswept = [argument for argument in arguments if not key_of(argument).startswith(SWEPT)]
    if several := next((each for each in unswept if len(swept_over(each)) > 1), None):
        raise UserError(f"An experiment cannot sweep over {several}. Run it once for each value.")
    run_hydra("train", lambda composed: config.update(primitives(composed)), unswept)
    if not config:  # --help or --cfg
        return
    if "experiment" not in config:
        raise UserError("experiment= needs a name. `asc train --help` lists them.")
    experiment = config["experiment"]
    check_keys("experiment.", experiment, ["common", "sweeps", "report", "refit"])
    own = [argument for argument in arguments if not key_of(argument).startswith("experiment")]
    dataset = open_dataset(config["data"], as_path(config["cache_dir"]))

    if dataset.folds or "data.fold=all" in own:
        folds = ",".join(map(str, dataset.folds))
        presets = [f"data.fold={folds} {experiment['common']} {sweep}" for sweep in experiment["sweeps"]]
        for sweep in _sweeps(presets, own):
            launch(["-m", *sweep])
        if "data.fold=all" not in own:
            shared = [each for each in own if key_of(each).startswith(("logger", "cache_dir"))]
            runs = next((each for each in reversed(own) if key_of(each) == "output_dir"), f"={config['output_dir']}")
            evaluate.main([f"runs={runs.partition('=')[2]}", *shared, *experiment["report"]])
    elif experiment.get("refit"):
        print(dataset.why_no_folds)
    else:
        raise UserError(dataset.why_no_folds)
    if experiment.get("refit"):
        # Of swept values, such as seeds, the one model takes the first.
        single = [swept_over(each)[0] for each in own]
        single = [each for each in single if not key_of(each).startswith(("hydra", "data.fold", "data.validation"))]
        launch(_overridden(f"data.fold=all {experiment['common']} {experiment['sweeps'][0]}", single))


def _sweeps(presets: list[str], own: list[str]) -> list[list[str]]:
    """Where the user names some of the table's models, each runs only in the sweeps that it belongs to."""
    wanted, listed = _models(own), [_models(_overridden(preset, [])) for preset in presets]
    if not wanted or not set(wanted) <= set().union(*listed):
        return [_overridden(preset, own) for preset in presets]
    rest = [each for each in own if key_of(each) != "model"]
    chosen = [",".join(name for name in names if name in wanted) for names in listed]
    return [
        _overridden(preset, [f"model={names}", *rest]) for preset, names in zip(presets, chosen, strict=True) if names
    ]


def _models(overrides: list[str]) -> list[str]:
    return [name for each in overrides if key_of(each) == "model" for name in each.partition("=")[2].split(",")]


def _overridden(preset: str, own: list[str]) -> list[str]:
    replaced = set(map(key_of, own))
    return [*{key_of(each): each for each in preset.split() if key_of(each) not in replaced}.values(), *own]

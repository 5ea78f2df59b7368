"""`experiment=`: a table's sweeps over all the dataset's folds, its report, and perhaps a last fit on everything."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from asc.cli import evaluate
from asc.cli.build import check_keys, open_dataset, primitives
from asc.cli.folders import writable_folder
from asc.cli.hydra_app import SWEEP_FLAGS, JobFailed, key_of, run_hydra, swept_over
from asc.errors import UserError

SWEPT = ("model", "features", "optimiser", "trainer", "seed", "calibrate", "data.fold", "data.channels", "hydra")
MEMBER_WORDS = {"model.n_components": (" K={}", r" K=\d+"), "data.channels": (" {}", r" (mono|stereo)\b")}


def run_experiment(arguments: list[str], launch: Callable[[list[str]], None]) -> None:
    """An experiment lists sweeps as command lines. The user's own overrides replace theirs, key by key.

    A failed job stops nothing. The first failure is raised at the end.
    """
    arguments = [argument for argument in arguments if argument not in SWEEP_FLAGS]
    if not (config := _composed(arguments)):  # --help or --cfg
        return
    experiment = config["experiment"]
    own = [argument for argument in arguments if not key_of(argument).startswith("experiment")]
    dataset = open_dataset(config["data"], writable_folder(config, "cache_dir"))
    is_trial = bool({*map(str.lower, _values("trainer.fast_dev_run", own))} - {"false", "0"})  # no report counts those
    steps: list[Callable[[], None]] = []
    if dataset.folds or "data.fold=all" in own:
        folds = ",".join(map(str, dataset.folds))
        presets = [f"data.fold={folds} {experiment['common']} {sweep}" for sweep in experiment["sweeps"]]
        steps += [partial(launch, ["-m", *sweep]) for sweep in _sweeps(presets, own)]
        if "data.fold=all" not in own and not is_trial:
            steps.append(partial(evaluate.main, _report(experiment["report"], own, config["output_dir"])))
    elif experiment.get("refit"):
        print(dataset.why_no_folds)
    else:
        raise UserError(dataset.why_no_folds)
    if experiment.get("refit"):
        steps.append(partial(launch, _refit(f"{experiment['common']} {experiment['sweeps'][0]}", own)))

    failures = []
    for step in steps:
        try:
            step()
        except JobFailed as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


def _composed(arguments: list[str]) -> dict[str, Any]:
    """The settings that all the experiment's jobs share."""
    config: dict[str, Any] = {}
    unswept = [argument for argument in arguments if not key_of(argument).startswith(SWEPT)]
    if several := next((each for each in unswept if len(swept_over(each)) > 1), None):
        raise UserError(f"An experiment cannot sweep over {several}. Run it once for each value.")
    run_hydra("train", lambda composed: config.update(primitives(composed)), unswept)
    if config:
        if "experiment" not in config:
            raise UserError("experiment= needs a name. `asc train --help` lists them.")
        check_keys("experiment.", config["experiment"], ["common", "sweeps", "report", "refit"])
    return config


def _report(preset: list[str], own: list[str], output_dir: str) -> list[str]:
    """The report's arguments. Where the user has replaced the K or the channels of a fusion's member, theirs count."""
    runs = next((each.partition("=")[2] for each in reversed(own) if key_of(each) == "output_dir"), output_dir)
    for key, (word, pattern) in MEMBER_WORDS.items():
        if typed := [word.format(value) for value in _values(key, own)]:
            replacement = partial(_kept_or_replaced, typed)
            preset = [re.sub(pattern, replacement, each) if key_of(each) == "fuse" else each for each in preset]
    return [f"runs={runs}", *(each for each in own if key_of(each).startswith(("logger", "cache_dir"))), *preset]


def _kept_or_replaced(typed: list[str], word: re.Match[str]) -> str:
    """Without the word, a member stands for its systems with all the typed values."""
    return word[0] if word[0] in typed else typed[0] if len(typed) == 1 else ""


def _refit(preset: str, own: list[str]) -> list[str]:
    """Of swept values, such as seeds, the one model takes the first."""
    kept = [each for each in own if not key_of(each).startswith(("hydra", "data.fold", "data.validation"))]
    return _overridden(f"data.fold=all {preset}", [swept_over(each)[0] for each in kept])


def _sweeps(presets: list[str], own: list[str]) -> list[list[str]]:
    """Where the user names some of the table's models, each runs only in the sweeps that it belongs to."""
    wanted, listed = _values("model", own), [_values("model", _overridden(preset, [])) for preset in presets]
    if not wanted or not set(wanted) <= set().union(*listed):
        return [_overridden(preset, own) for preset in presets]
    rest = [each for each in own if key_of(each) != "model"]
    chosen = [",".join(name for name in names if name in wanted) for names in listed]
    return [
        _overridden(preset, [f"model={names}", *rest]) for preset, names in zip(presets, chosen, strict=True) if names
    ]


def _values(key: str, overrides: list[str]) -> list[str]:
    return [one.partition("=")[2] for each in overrides if key_of(each) == key for one in swept_over(each)]


def _overridden(preset: str, own: list[str]) -> list[str]:
    replaced = set(map(key_of, own))
    return [*{key_of(each): each for each in preset.split() if key_of(each) not in replaced}.values(), *own]

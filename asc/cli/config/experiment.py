"""`experiment=`: a table's sweeps over all the dataset's folds, its report, and perhaps a last fit on everything."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from asc.cli import evaluate
from asc.cli.config.build import build, open_dataset, primitives, writable_folder
from asc.cli.config.hydra_app import SWEEP_FLAGS, key_of, run_hydra, swept_over
from asc.errors import Unreachable, UserError
from asc.evaluation.runs.naming import as_typed

SWEPT = (
    "model",
    "features",
    "optimiser",
    "trainer",
    "callbacks",
    "seed",
    "calibrate",
    "paper",
    "band",
    "resolution",
    "data.fold",
    "data.channels",
    "hydra",
)

FORM = "Give `sweeps` as a list of mappings, such as `- model: nmf,tnmf`: see docs/extending.md."

Overrides = dict[str, Any]  # keys and values, as in Hydra's `hydra.sweeper.params`


@dataclass(frozen=True)
class Experiment:
    """A file of conf/experiment."""

    sweeps: list[Overrides] = field(default_factory=list)
    common: Overrides = field(default_factory=dict)  # for all the sweeps
    fuse: list[list[Overrides]] | None = None  # each fusion's members; by default all systems are fused
    report: Overrides = field(default_factory=dict)  # further keys of `asc evaluate`
    refit: bool = False  # fit the first sweep's model on everything

    def __post_init__(self) -> None:
        members = [member for fusion in self.fuse or [] for member in fusion]
        if not self.sweeps or not all(
            isinstance(each, dict) for each in [self.common, self.report, *self.sweeps, *members]
        ):
            raise UserError(f"The experiment's file has another form. {FORM}")


def run_experiment(arguments: list[str], launch: Callable[[list[str]], None]) -> None:
    """The user's own overrides replace the experiment's, key by key. The first failure is raised at the end."""
    arguments = [argument for argument in arguments if argument not in SWEEP_FLAGS]
    if not (config := _composed(arguments)):  # --help or --cfg
        return
    experiment = build("experiment", {**config["experiment"], "_target_": f"{__name__}.Experiment"})
    own = [argument for argument in arguments if not key_of(argument).startswith("experiment")]
    dataset = open_dataset(
        config["data"], writable_folder(config, "cache_dir"), experiment.common.get("task", config["task"])
    )
    is_trial = bool({*map(str.lower, _values("trainer.fast_dev_run", own))} - {"false", "0"})  # no report counts those
    steps: list[Callable[[], None]] = []
    if dataset.folds or "data.fold=all" in own:
        common = {"data.fold": ",".join(map(str, dataset.folds)), **experiment.common}
        presets = [common | sweep for sweep in experiment.sweeps]
        steps += [partial(launch, ["-m", *sweep]) for sweep in _sweeps(presets, own)]
        if "data.fold=all" not in own and not is_trial:
            steps.append(partial(evaluate.main, _report(experiment, own, config["output_dir"])))
    elif experiment.refit:
        print(dataset.why_no_folds)
    else:
        raise UserError(dataset.why_no_folds)
    if experiment.refit:
        steps.append(partial(launch, _refit(experiment, own)))

    failures = []
    for step in steps:
        try:
            step()
        except Unreachable:
            raise
        except (UserError, OSError) as failure:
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
    if config and "experiment" not in config:
        raise UserError(f"experiment= needs a name: `asc train --help` lists them. For your own: {FORM}")
    return config


def _sweeps(presets: list[Overrides], own: list[str]) -> list[list[str]]:
    """Where the user names some of the table's models, each runs only in the sweeps that it belongs to."""
    wanted, listed = _values("model", own), [str(preset.get("model")).split(",") for preset in presets]
    if not wanted or not set(wanted) <= set().union(*listed):
        return [_arguments(preset, own) for preset in presets]
    rest = [each for each in own if key_of(each) != "model"]
    chosen = [",".join(name for name in names if name in wanted) for names in listed]
    return [_arguments(preset | {"model": names}, rest) for preset, names in zip(presets, chosen, strict=True) if names]


def _report(experiment: Experiment, own: list[str], output_dir: str) -> list[str]:
    runs = next((each.partition("=")[2] for each in reversed(own) if key_of(each) == "output_dir"), output_dir)
    fuse = None if experiment.fuse is None else [[_selector(one, own) for one in each] for each in experiment.fuse]
    passed_on = [each for each in own if key_of(each).startswith(("logger", "cache_dir"))]
    return _arguments({"runs": runs, "fuse": fuse, **experiment.report}, passed_on)


def _refit(experiment: Experiment, own: list[str]) -> list[str]:
    """Of swept values, such as seeds, the one model takes the first."""
    kept = [each for each in own if not key_of(each).startswith(("hydra", "data.fold", "data.validation"))]
    preset = experiment.common | experiment.sweeps[0] | {"data.fold": "all"}
    return [swept_over(each)[0] for each in _arguments(preset, kept)]


def _selector(member: Overrides, own: list[str]) -> str:
    """A fusion's member. Where the user's values leave out its own, it stands for its systems with all of those."""
    words = [member["model"]]
    for key in member.keys() - {"model"}:
        values = _values(key, own)
        if not values or as_typed(member[key]) in values:
            values = [as_typed(member[key])]
        words += [f"{key}={values[0]}"] * (len(values) == 1)
    return " ".join(words)


def _values(key: str, overrides: list[str]) -> list[str]:
    return [one.partition("=")[2] for each in overrides if key_of(each) == key for one in swept_over(each)]


def _arguments(preset: Overrides, own: list[str]) -> list[str]:
    replaced = set(map(key_of, own))
    return [*(f"{key}={as_typed(value)}" for key, value in preset.items() if key not in replaced), *own]

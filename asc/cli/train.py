"""`asc train`: one run, a sweep, or an experiment's sweeps."""

import sys
import time
from functools import cache, partial
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from asc.cli.build import as_path, build, check_keys, choose_split, open_dataset, parameters_of, primitives
from asc.cli.hydra_app import CONF, key_of, run_hydra
from asc.errors import UserError, check_choice, check_range

KEYS = ("model", "features", "data", "optimiser", "trainer", "logger", "seed", "output_dir", "cache_dir", "force")


def main(arguments: list[str]) -> None:
    if any(key_of(argument) == "experiment" for argument in arguments):
        from asc.cli.experiment import run_experiment

        run_experiment(arguments, partial(launch, started=time.time()))
    else:
        launch(arguments, time.time())


def launch(arguments: list[str], started: float) -> None:
    # These keys are checked against the code, not the YAML, so that a sweep may set a key that some models lack.
    lenient = [f"++{each}" if each.startswith(("model.", "trainer.")) else each for each in arguments]
    # Hydra names the job after a function, so a partial will not do.
    run_hydra("train", lambda config: train(config, started), lenient)


def train(config: DictConfig, started: float) -> None:
    sweep = HydraConfig.get().mode == RunMode.MULTIRUN
    try:
        _train(primitives(config), sweep, started)
    except (UserError, OSError) as error:
        if sweep:  # Hydra goes on with the other jobs, and tells of the first failure at the end
            print(
                f"Failed: {' '.join(HydraConfig.get().overrides.task)}: {str(error).splitlines()[0]}", file=sys.stderr
            )
        raise


def _train(config: dict[str, Any], sweep: bool, started: float) -> None:
    check_keys("", config, KEYS)
    check_range("seed", config["seed"], 0, 2**32 - 1, whole=True)
    check_choice("force", config["force"], (True, False))
    data, cache_dir, output_dir = config["data"], as_path(config["cache_dir"]), as_path(config["output_dir"])
    dataset = open_dataset(data, cache_dir)
    split = choose_split(dataset, data)
    if data["root"] is not None:
        data["root"] = str(as_path(data["root"]))

    # torch and Lightning take seconds to import: mistakes so far are reported without them.
    from asc.cli.summary import summary
    from asc.features.extractor import Extractor
    from asc.training.job import check_trainer
    from asc.training.run import Run

    model = _own_keys(config["model"], quiet=sweep)
    settings = {"model": model, **{key: config[key] for key in ("features", "data", "trainer", "seed")}}
    extras = {}
    if "optimiser" in parameters_of(model):
        settings["optimiser"] = config["optimiser"]
        extras["optimiser"] = build("optimiser", config["optimiser"])
    check_trainer(config["trainer"])
    logger = {**config["logger"]}
    if "_target_" not in logger:
        check_keys("logger.", logger, ["name"])
    elif logger.get("group") is None:
        logger["group"] = f"{output_dir.name}-{time.strftime('%Y%m%d-%H%M%S', time.localtime(started))}"
    run = Run(
        settings,
        build("model", model, ["name"], **extras),
        Extractor(build("features", config["features"]), data["channels"], data["frame_seconds"]),
        dataset,
        split,
        output_dir,
        cache_dir,
        tracking=build("logger", logger, ["name"]) if "_target_" in logger else None,
        number=HydraConfig.get().job.num if sweep else 0,
        not_before=started if config["force"] else 0.0,
    )
    print(summary(run, *run.train(), brief=sweep), flush=True)


def _own_keys(model: dict[str, Any], quiet: bool) -> dict[str, Any]:
    """Without the keys that only other models have. A model then runs once in a sweep over such a key."""
    foreign = (model.keys() - {"name", "_target_", *parameters_of(model)}) & _keys_of_all_models()
    if foreign and not quiet:
        print(f"{model['name']} has no {' or '.join(f'model.{key}' for key in sorted(foreign))}: ignored.")
    return {key: value for key, value in model.items() if key not in foreign}


@cache
def _keys_of_all_models() -> set[str]:
    return {key for path in (CONF / "model").glob("*.yaml") for key in yaml.safe_load(path.read_bytes())}

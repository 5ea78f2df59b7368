"""`asc train`: one run, a sweep, or an experiment's sweeps."""

import gc
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from asc.cli.build import absolute_root, as_path, build_tracking, check_keys, choose_split, open_dataset, primitives
from asc.cli.hydra_app import key_of, run_hydra
from asc.cli.main import explained
from asc.cli.process import tune_process
from asc.errors import UserError, check_choice, check_range

KEYS = (
    "model",
    "features",
    "data",
    "optimiser",
    "trainer",
    "logger",
    "seed",
    "calibrate",
    "output_dir",
    "cache_dir",
    "force",
)

log = logging.getLogger(__name__)


@contextmanager
def _each_note_once() -> Iterator[None]:
    """Every job of a sweep reads the dataset and the settings anew, and would repeat what is said about them."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    handler = logging.StreamHandler()
    handler.addFilter(is_new)
    logging.getLogger("asc").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("asc").removeHandler(handler)


@_each_note_once()
def main(arguments: list[str]) -> None:
    started = time.time()
    if any(key_of(argument) == "experiment" for argument in arguments):
        from asc.cli.experiment import run_experiment

        run_experiment(arguments, partial(launch, started=started))
    else:
        launch(arguments, started)


def launch(arguments: list[str], started: float) -> None:
    # These keys are checked against the code, not the YAML, so that a sweep may set a key that some models lack.
    lenient = [f"++{each}" if each.startswith(("model.", "trainer.")) else each for each in arguments]
    run_hydra("train", partial(train, started=started), lenient)


def train(config: DictConfig, started: float) -> None:
    tune_process()  # a launcher's worker does not pass through `asc`
    hydra = HydraConfig.get()
    sweep = hydra.mode == RunMode.MULTIRUN
    try:
        _train(primitives(config), list(map(key_of, hydra.overrides.task)), hydra.job.num if sweep else None, started)
        return
    except (UserError, OSError) as error:
        if not sweep:
            raise
        failure = explained(error)  # Hydra keeps an error to the sweep's end, and its traceback holds the slices
    finally:
        if sweep:
            gc.collect(1)  # a Trainer and its module refer to each other, and hold the job's slices
    job = " ".join(override.lstrip("+") for override in hydra.overrides.task)
    print(f"Failed: {job}: {failure.splitlines()[0]}", file=sys.stderr)
    raise UserError(failure)


def _train(config: dict[str, Any], typed: list[str], number: int | None, started: float) -> None:
    """`typed` are the keys on the command line. `number` is the job's place in its sweep, if it is in one."""
    check_keys("", config, KEYS)
    check_range("seed", config["seed"], 0, 2**32 - 1, whole=True)
    check_choice("force", config["force"], (True, False))
    check_choice("calibrate", config["calibrate"], (True, False, "auto"))
    data, cache_dir, output_dir = config["data"], as_path(config["cache_dir"]), as_path(config["output_dir"])
    group = f"{output_dir.name}-{time.strftime('%Y%m%d-%H%M%S', time.localtime(started))}"
    tracking = build_tracking(config["logger"], group)
    dataset = open_dataset(data, cache_dir)
    split = choose_split(dataset, data)
    if unheard := {each.label for each in split.test if each.label} - {each.label for each in split.train}:
        log.warning("Fold %s tests classes that it never trains on: %s.", data["fold"], ", ".join(sorted(unheard)))
    data["root"] = absolute_root(data["root"])

    # torch and Lightning take seconds to import: mistakes so far are reported without them.
    from asc.cli.members import build_members
    from asc.cli.summary import one_line, summary
    from asc.evaluation.run_folder import keep_as_latest, read_json
    from asc.training.job import check_trainer
    from asc.training.run import Run

    check_trainer(config["trainer"])
    members, settings = build_members(config, typed, sweep=number is not None)
    settings |= {key: config[key] for key in ("data", "trainer", "seed")}
    settings["calibrate"] = data["fold"] == "all" if config["calibrate"] == "auto" else config["calibrate"]
    not_before = started if config["force"] else 0.0
    run = Run(settings, members, dataset, split, output_dir, cache_dir, tracking, number or 0, not_before)
    folder, trained = run.train()
    if number is not None:
        print(one_line(run, folder, trained), flush=True)
    else:
        latest = None if split.test else keep_as_latest(folder)
        print(summary(run, folder, latest, trained), flush=True)
    if data["channels"] == "stereo" and not read_json(folder / "run.json")["stereo_files"]:
        log.warning("Every recording is mono, so data.channels=stereo gives the mono result.")

"""`asc train`: one run, a sweep, or an experiment's sweeps."""

import gc
import logging
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from asc.cli.build import build_tracking, check_keys, choose_split, open_dataset, primitives, recorded
from asc.cli.folders import writable_folder
from asc.cli.given import log_ignored, typed_keys
from asc.cli.hydra_app import SWEEP_FLAGS, key_of, print_failure, run_hydra
from asc.cli.main import explained
from asc.cli.process import tune_process
from asc.cli.understood import check_not_one_folder_up, is_first_job_on, print_understood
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


def main(arguments: list[str]) -> None:
    started = time.time()
    notes: list[dict[str, str]] = []  # for each job, on the keys that it ignored

    def run(arguments: list[str]) -> None:
        notes.extend(launch(arguments, started))

    if any(key_of(argument) == "experiment" for argument in arguments):
        from asc.cli.experiment import run_experiment

        run_experiment(arguments, run)
    else:
        run(arguments)
    if notes:  # a sweep may well set what only some of its jobs use
        log_ignored({key: notes[0][key] for key in typed_keys(arguments) if all(key in each for each in notes)})


def launch(arguments: list[str], started: float) -> list[dict[str, str]]:
    # These keys are checked against the code, not the YAML, so that a sweep may set a key that some models lack.
    lenient = [f"++{each}" if each.startswith(("model.", "trainer.")) else each for each in arguments]
    with ExitStack() as stack:
        if any(flag in arguments for flag in SWEEP_FLAGS):
            from asc.cli.launchers import surviving_lost_jobs  # a single run need not import the launchers

            stack.enter_context(surviving_lost_jobs())
        return run_hydra("train", partial(train, started=started), lenient)


def train(config: DictConfig, started: float) -> dict[str, str]:
    tune_process()  # a launcher's worker does not pass through `asc`
    hydra = HydraConfig.get()
    sweep = hydra.mode == RunMode.MULTIRUN
    if not sweep and hydra.runtime.choices["hydra/launcher"] != "basic":
        log.warning("hydra/launcher is for sweeps, so this job runs here. To use the launcher, add -m.")
    try:
        return _train(primitives(config), typed_keys(hydra.overrides.task), hydra.job.num if sweep else None, started)
    except (UserError, OSError) as error:
        if not sweep:
            raise
        failure = explained(error)  # Hydra keeps an error to the sweep's end, and its traceback holds the slices
    finally:
        if sweep:
            gc.collect(1)  # a Trainer and its module refer to each other, and hold the job's slices
    print_failure(hydra.overrides.task, failure)
    raise UserError(failure)


def _train(config: dict[str, Any], typed: list[str], number: int | None, started: float) -> dict[str, str]:
    """`typed` are the keys on the command line. `number` is the job's place in its sweep, if it is in one.

    Returns a note for each typed key that has no effect.
    """
    check_keys("", config, KEYS)
    check_range("seed", config["seed"], 0, 2**32 - 1, whole=True)
    check_choice("force", config["force"], (True, False))
    check_choice("calibrate", config["calibrate"], (True, False, "auto"))
    cache_dir, output_dir = writable_folder(config, "cache_dir"), writable_folder(config, "output_dir")
    data = config["data"] = recorded(config["data"])
    group = f"{output_dir.name}-{time.strftime('%Y%m%d-%H%M%S', time.localtime(started))}"
    tracking = build_tracking(config["logger"], group)
    dataset = open_dataset(data, cache_dir)
    if is_first_job_on(data, started, output_dir, number is not None):
        print_understood(dataset, data, cache_dir)
    check_not_one_folder_up(dataset)
    split = choose_split(dataset, data)
    if unheard := {each.label for each in split.test if each.label} - {each.label for each in split.train}:
        log.warning("Fold %s tests classes that it never trains on: %s.", data["fold"], ", ".join(sorted(unheard)))

    # torch and Lightning take seconds to import: mistakes so far are reported without them.
    from asc.cli.members import build_members
    from asc.cli.summary import one_line, summary
    from asc.evaluation.run_folder import keep_as_latest, read_json
    from asc.training.job import check_trainer
    from asc.training.run import Run

    check_trainer(config["trainer"])
    members, settings, ignored = build_members(config, typed)
    if number is None:
        log_ignored(ignored)
    settings |= {key: config[key] for key in ("data", "seed")}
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
    return ignored

"""`asc train`: one run, a sweep, or an experiment's sweeps."""

import gc
import logging
import time
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from asc.cli.config.build import (
    build_tracking,
    check_keys,
    choose_split,
    open_dataset,
    primitives,
    recorded,
    with_held_out,
    writable_folder,
)
from asc.cli.config.given import ENCODER_KEYS, log_ignored, typed_keys
from asc.cli.config.hydra_app import key_of, print_failure, run_hydra
from asc.cli.config.tasks import for_task
from asc.cli.main import explained
from asc.cli.output.understood import check_not_one_folder_up, is_first_job_on, print_understood
from asc.cli.process import import_torchmetrics, tune_process
from asc.data.recording import classes_of
from asc.errors import Unreachable, UserError, check_choice, check_range
from asc.progress import logging_progress

KEYS = (
    "model",
    "features",
    "data",
    "optimiser",
    "trainer",
    "logger",
    "callbacks",
    "checkpoint_seconds",
    "task",
    "paper",
    "band",
    "resolution",
    "seed",
    "calibrate",
    "output_dir",
    "cache_dir",
    "force",
)
OPEN_GROUPS = (
    "model.",
    "trainer.",
    "callbacks.",
    "logger._target_",
    "optimiser.algorithm",
    "optimiser.scheduler",
    *ENCODER_KEYS,
)
GRIDS = ("tolerant", "basic")  # the sweepers that read no scores

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    if "hydra/sweeper=optuna" in arguments and "hydra.sweeper.direction" not in map(key_of, arguments):
        arguments = [*arguments, "hydra.sweeper.direction=maximize"]  # a job returns an accuracy
    task = partial(train, started=time.time(), own_keys=typed_keys(arguments))

    def launch(arguments: list[str]) -> None:
        # These keys are checked against the code, not the YAML, so that a sweep may set a key that some models lack.
        run_hydra(
            "train", task, [f"++{each}" if each.startswith(OPEN_GROUPS) else each for each in for_task(arguments)]
        )

    if any(key_of(argument) == "experiment" for argument in arguments):
        from asc.cli.config.experiment import run_experiment

        run_experiment(arguments, launch)
    else:
        launch(arguments)


def train(config: DictConfig, started: float, own_keys: list[str]) -> float | None:
    """One job. It returns its validation accuracy or F1, if it has one, and never a test score.

    `own_keys` are those that the user typed, without an experiment's.
    """
    tune_process()  # a launcher's worker does not pass through `asc`
    hydra = HydraConfig.get()
    sweep = hydra.mode == RunMode.MULTIRUN
    if not sweep and hydra.runtime.choices["hydra/launcher"] != "basic":
        log.warning("hydra/launcher is for sweeps, so this job runs here. To use the launcher, add -m.")
    try:
        return _train(primitives(config), own_keys, hydra.job.num if sweep else None, started)
    except (UserError, OSError) as error:
        if not sweep or isinstance(error, Unreachable):
            raise
        failure = explained(error)  # Hydra keeps an error to the sweep's end, and its traceback holds the slices
    finally:
        if sweep:
            gc.collect(1)  # a Trainer and its module refer to each other, and hold the job's slices
    print_failure(hydra.overrides.task, failure)
    raise UserError(failure)


def _train(config: dict[str, Any], own_keys: list[str], number: int | None, started: float) -> float | None:
    """`number` is the job's place in its sweep, if it is in one."""
    check_keys("", config, KEYS)
    check_range("seed", config["seed"], 0, 2**32 - 1, whole=True)
    check_choice("force", config["force"], (True, False))
    check_choice("calibrate", config["calibrate"], (True, False, "auto"))
    cache_dir, output_dir = writable_folder(config, "cache_dir"), writable_folder(config, "output_dir")
    data = config["data"] = recorded(config["data"])
    group = f"{output_dir.name}-{time.strftime('%Y%m%d-%H%M%S', time.localtime(started))}"
    tracking = build_tracking(config["logger"], group)
    dataset = open_dataset(data, cache_dir, config["task"])
    if is_first_job_on(data, started, output_dir, number is not None):
        print_understood(dataset, data, cache_dir)
    if config["task"] == "classify":
        check_not_one_folder_up(dataset)
    split = choose_split(dataset, data)
    if unheard := {*classes_of(split.test)} - {*classes_of(split.train)}:
        log.warning("Fold %s tests classes that it never trains on: %s.", data["fold"], ", ".join(sorted(unheard)))

    # torch and Lightning take seconds to import: mistakes so far are reported without them.
    import_torchmetrics()
    from asc.cli.config.lightning import logger_factory
    from asc.cli.config.model import build_model
    from asc.cli.output.summary import print_result
    from asc.evaluation.runs.run_folder import keep_as_latest, read_json
    from asc.training.detection.run import DetectorRun
    from asc.training.job import Job
    from asc.training.multilabel import TaggerRun
    from asc.training.run import Run
    from asc.training.trainer.ranks import Ranks

    hydra = HydraConfig.get()
    model = build_model(config, typed_keys(hydra.overrides.task))
    log_ignored({key: model.notes[key] for key in own_keys if key in model.notes})
    if model.needs_validation and not split.validation:
        split = with_held_out(dataset, data, split)
    if not split.validation and number is not None and hydra.runtime.choices["hydra/sweeper"] not in GRIDS:
        raise UserError("A search needs a validation score, and never gets a test score. Add data.validation=true.")
    kind = {"classify": Run, "tag": TaggerRun, "detect": DetectorRun}[config["task"]]
    calibrate = (data["fold"] == "all" or kind is not Run) if config["calibrate"] == "auto" else config["calibrate"]
    record = model.record | {"data": data, "seed": config["seed"], "calibrate": calibrate}
    logger = logger_factory(config["logger"]) if "_target_" in config["logger"] and not tracking else None
    with Ranks(model.trainer) as ranks:
        if not ranks.is_first:
            ranks.serve()
            return None
        not_before = started if config["force"] else 0.0
        job = Job(config["seed"], model.trainer, cache_dir, number or 0, not_before, ranks=ranks)
        run = kind(record, model.settings, dataset, data["fold"], split, calibrate, job, output_dir, tracking, logger)
        with logging_progress(output_dir, f"{model.settings.name}, fold {data['fold']}, seed {config['seed']}"):
            folder, trained = run.train()
    latest = keep_as_latest(folder) if number is None and not split.test else None
    print_result(run, folder, latest, trained, in_sweep=number is not None)
    return read_json(folder / "run.json").get(run.validation_key)

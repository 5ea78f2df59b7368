"""Keeps a sweep going when a job fails or is lost. Hydra would raise there, and drop all other results."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from dataclasses import fields
from multiprocessing import TimeoutError as WorkerTimeout
from typing import Any

import joblib
import submitit
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_joblib_launcher._core import execute_job, process_joblib_cfg
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from joblib.externals.loky.process_executor import TerminatedWorkerError
from submitit.core.utils import UncompletedJobError

from asc.cli.config.hydra_app import print_failure
from asc.errors import Unreachable, UserError
from asc.files import typed_path
from asc.progress import Clock, logging_progress, say

Jobs = list[tuple[int, list[str]]]  # each job's number and overrides

log = logging.getLogger(__name__)


class TolerantLauncher:
    """Stands before one of Hydra's launchers. It returns the jobs that succeeded, and keeps the others' errors."""

    def __init__(self, launcher: Any) -> None:
        self.launcher = launcher
        self.failures: list[Exception] = []

    def launch(self, overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        jobs = list(enumerate(map(list, overrides), initial_job_idx))
        own_way = LAUNCHERS.get(type(self.launcher).__name__)
        results = own_way(self.launcher, jobs) if own_way else self.launcher.launch(overrides, initial_job_idx)
        completed, bugs, clock = [], [], Clock("Sweep", len(jobs), "job")
        for done, job in enumerate(results, 1):
            if isinstance(error := _outcome(job), Unreachable):
                raise error
            if isinstance(error, UserError | OSError):
                self.failures.append(error)
            elif isinstance(error, Exception):
                error.add_note(f"In the job: {' '.join(job.overrides or [])}")
                bugs.append(error)
            completed += [job] * (job.status == JobStatus.COMPLETED)
            if clock.is_long and done < len(jobs):
                with logging_progress(typed_path(str(self.launcher.config.output_dir)), "all"):
                    say(clock.line(done))
        if bugs:
            raise bugs[0]
        return completed


def _outcome(job: JobReturn) -> object:
    """The job's result or its error. Hydra would print and raise that."""
    try:
        with redirect_stderr(io.StringIO()):
            return job.return_value
    except Exception as error:
        return error


def _lost(overrides: Sequence[str], why: str) -> JobReturn:
    print_failure(overrides, why)
    job = JobReturn(overrides=overrides, status=JobStatus.FAILED)
    job.return_value = UserError(f"{why} Repeat the command, and the finished runs are kept.")
    return job


def _in_turn(launcher: Any, jobs: Jobs) -> Iterator[JobReturn]:
    for number, overrides in jobs:
        yield from launcher.launch([overrides], number)


def _with_submitit(launcher: Any, jobs: Jobs) -> Iterator[JobReturn]:
    cluster, common = launcher._EXECUTOR, [each.name for each in fields(BaseQueueConf)]
    settings = {key if key in common else f"{cluster}_{key}": value for key, value in launcher.params.items()}
    requeues = {key: settings.pop(key) for key in ["slurm_max_num_timeout"] if key in settings}
    try:
        executor = submitit.AutoExecutor(settings.pop("submitit_folder"), cluster, **requeues)
        executor.update_parameters(**settings)
        calls = [(overrides, "hydra.sweep.dir", number, "", Singleton.get_state()) for number, overrides in jobs]
        submitted = executor.map_array(launcher, *zip(*calls, strict=True))
    except RuntimeError as error:  # sbatch failed, or there is no Slurm
        raise UserError(
            f"The jobs cannot be submitted: {str(error).strip()}\n"
            "Check the hydra.launcher settings. To submit fewer jobs at once, lower hydra.sweeper.max_batch_size."
        ) from error
    for job, (_, overrides) in zip(submitted, jobs, strict=True):
        try:
            # A job that is warned of its time limit raises this error itself.
            if not isinstance(_outcome(result := job.results()[0]), UncompletedJobError):
                yield result
                continue
            why = "ran out of time. Raise hydra.launcher.timeout_min"
        except UncompletedJobError:
            why = f"ended without a result (state: {job.state}). It may need more hydra.launcher.timeout_min or mem_gb"
        yield _lost(overrides, f"Job {job.job_id} {why}. Its output is in {job.paths.folder}.")


def _with_joblib(launcher: Any, jobs: Jobs) -> Iterator[JobReturn]:
    """When one worker dies, joblib ends them all and cannot say which. The oldest unfinished job is then run alone."""
    process_joblib_cfg(settings := {**launcher.joblib, "backend": "loky", "return_as": "generator"})
    shared = launcher.hydra_context, launcher.config, launcher.task_function, Singleton.get_state()
    alone = False
    while jobs:
        calls = [joblib.delayed(execute_job)(*job, *shared) for job in (jobs[:1] if alone else jobs)]
        try:
            for result in joblib.Parallel(**settings)(calls):
                jobs = jobs[1:]
                yield result
            alone = False
        except (TerminatedWorkerError, WorkerTimeout) as error:
            if alone:
                killed = "Its process was killed, even when it ran alone. It may need more memory."
                late = "It ran out of time. Raise hydra.launcher.timeout."
                yield _lost(jobs.pop(0)[1], late if isinstance(error, WorkerTimeout) else killed)
            else:
                log.warning("A worker was killed or ran out of time. The jobs that this interrupted run again.")
            alone = not alone


LAUNCHERS = {
    "BasicLauncher": _in_turn,
    "JoblibLauncher": _with_joblib,
    "SlurmLauncher": _with_submitit,
    "LocalLauncher": _with_submitit,
}

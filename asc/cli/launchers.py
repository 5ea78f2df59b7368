"""Keeps a sweep going when a launcher loses a job. Hydra's launchers raise there, and drop all other results."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import TimeoutError as WorkerTimeout
from typing import Any
from unittest.mock import patch

import joblib
import submitit
from hydra.core.utils import JobReturn, JobStatus
from joblib.externals.loky.process_executor import TerminatedWorkerError
from submitit.core.utils import UncompletedJobError

from asc.cli.hydra_app import print_failure
from asc.errors import UserError

RESUME = "Repeat the command, and the finished runs are kept."

log = logging.getLogger(__name__)


@contextmanager
def surviving_lost_jobs() -> Iterator[None]:
    with (
        patch.object(submitit.Job, "results", _submitit_results(submitit.Job.results)),
        patch.object(submitit.AutoExecutor, "__init__", _naming_refusals(submitit.AutoExecutor.__init__)),
        patch.object(submitit.AutoExecutor, "map_array", _naming_refusals(submitit.AutoExecutor.map_array)),
        patch("hydra_plugins.hydra_joblib_launcher._core.Parallel", _joblib_parallel),
    ):
        yield


def _lost(overrides: Sequence[str], why: str) -> JobReturn:
    print_failure(overrides, why)
    job = JobReturn(overrides=overrides, status=JobStatus.FAILED)
    job.return_value = UserError(f"{why} {RESUME}")
    return job


def _submitit_results(usual: Callable[[Any], list[JobReturn]]) -> Callable[[Any], list[JobReturn]]:
    def results(job: submitit.Job[JobReturn]) -> list[JobReturn]:
        try:
            returned = usual(job)
            error = returned[0]._return_value  # reading `return_value` would raise it
            if not isinstance(error, UncompletedJobError):  # raised inside a job that is warned of its time limit
                return returned
            why = "ran out of time. Raise hydra.launcher.timeout_min"
        except UncompletedJobError:
            why = f"ended without a result (state: {job.state}). It may need more hydra.launcher.timeout_min or mem_gb"
        return [_lost(job.submission().args[0], f"Job {job.job_id} {why}. Its output is in {job.paths.folder}.")]

    return results


def _naming_refusals(submit: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return submit(*arguments, **keywords)
        except RuntimeError as error:  # sbatch failed, or there is no Slurm
            raise UserError(
                f"The jobs cannot be submitted: {str(error).strip()}\n"
                "Check the hydra.launcher settings. To submit fewer jobs at once, lower hydra.sweeper.max_batch_size."
            ) from error

    return call


def _joblib_parallel(**settings: Any) -> Callable[[Iterable[Any]], list[JobReturn]]:
    """When one worker dies, joblib ends them all and cannot say which. The oldest unfinished job is then run alone."""

    def run(delayed: Iterable[Any]) -> list[JobReturn]:
        calls, alone = list(delayed), False
        results: list[JobReturn] = []
        while waiting := calls[len(results) :]:
            try:
                for result in joblib.Parallel(**settings, return_as="generator")(waiting[:1] if alone else waiting):
                    results.append(result)
                alone = False
            except (TerminatedWorkerError, WorkerTimeout) as error:
                if alone:
                    _, (_, overrides, *_), _ = waiting[0]
                    killed = "Its process was killed, even when it ran alone. It may need more memory."
                    late = "It ran out of time. Raise hydra.launcher.timeout."
                    results.append(_lost(overrides, late if isinstance(error, WorkerTimeout) else killed))
                else:
                    log.warning("A worker was killed or ran out of time. The jobs that this interrupted run again.")
                alone = not alone
        return results

    return run

"""Opens W&B runs: online where that works, else offline, and never at a prompt."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import wandb

from asc.errors import UserError
from asc.tracking.settings import Tracking

# By default W&B also sends the host's name, the command line, the git state, the packages and the machine's load.
PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "host": "",
    "program": "asc",
    "save_code": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}
PATIENCE: dict[str, Any] = {"init_timeout": 30, "finish_timeout": 120, "finish_timeout_raises": True}  # seconds


def set_up() -> wandb.Settings:
    """W&B's settings for this process, from its environment variables and its files."""
    os.environ.setdefault("WANDB_SILENT", "true")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        return wandb.setup().settings
    except (wandb.Error, ValueError) as error:
        raise UserError(f"W&B does not start ({error}). Check the WANDB_ variables, or use logger=csv.") from error


@cache  # a sweep waits for a dead server once
def obstacle() -> str | None:
    """What keeps this process from W&B's server, if anything does."""
    mode = set_up().mode
    if mode in ("offline", "dryrun", "disabled"):
        return f"its mode is set to {mode}"
    try:
        return None if wandb.login(prompt=False, verify=True) else "no key was found; `wandb login` stores one"
    except wandb.Error as error:
        return f"logging in failed: {str(error).splitlines()[0]}"


@contextmanager
def tracked(tracking: Tracking, folder: Path, job_type: str, name: str, config: dict[str, Any]) -> Iterator[wandb.Run]:
    """A run whose log lies in `folder`/wandb. It is always closed, as failed if the block raises."""
    where = {"project": tracking.project, "entity": tracking.entity, "group": tracking.group, "dir": folder}
    run = _start(tracking, folder, {**where, "job_type": job_type, "name": name, "config": config})
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        log = run.settings.sync_dir
        try:
            run.finish(exit_code)
        except (TimeoutError, wandb.Error):
            _say_once(f"W&B did not receive all of {name}. To send the rest: wandb sync {shlex.quote(log)}")


def deliver(run: wandb.Run, tracking: Tracking, folder: Path, log: Callable[[wandb.Run], None]) -> None:
    """W&B asks its server before it takes a table or a file. If that has gone, an offline twin run takes them."""
    try:
        log(run)
    except wandb.Error:
        with tracked(replace(tracking, offline=True), folder, run.job_type, str(run.name), dict(run.config)) as twin:
            log(twin)


def _start(tracking: Tracking, folder: Path, arguments: dict[str, Any]) -> wandb.Run:
    def init(mode: Any) -> wandb.Run:
        return wandb.init(**arguments, mode=mode, reinit="create_new", settings=wandb.Settings(**PRIVATE, **PATIENCE))

    if set_up().mode == "disabled":
        return init("disabled")
    reason = "as asked, or as its server was lost" if tracking.offline else obstacle()
    if reason is None:
        try:
            run = init("online")
            _say_once(f"W&B: {run.project_url}")
            return run
        except wandb.Error as error:
            reason = f"the server opened no run: {str(error).splitlines()[0]}"
    logs = f"{shlex.quote(str(folder.parent))}/*/wandb/offline-run-*"
    _say_once(f"W&B logs offline ({reason}). To upload later: wandb sync {logs}")
    return init("offline")


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)

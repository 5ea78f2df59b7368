"""Runs a task under Hydra, with paths taken as typed and Hydra's errors as plain messages."""

import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from asc.cli.config.quoting import TEXT_KEYS, is_text, quoted
from asc.errors import UserError
from asc.text import printable

PACKAGE = Path(__file__).parents[2]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
SWEEP_FLAGS = ("-m", "--multirun")
MAY_BE_NULL = ("fuse", "fuse_seeds")  # of the keys outside a group
MAY_BE_REMOVED = re.compile(r"(model\.members|callbacks)\.\w+|hydra\W.+")


def key_of(argument: str) -> str:
    """The setting that an override names. A flag and its value, as in `--config-dir models`, name none."""
    is_override = argument.startswith("~") or ("=" in argument and not argument.startswith("-"))
    return argument.partition("=")[0].lstrip("+~") if is_override else ""


def swept_over(argument: str) -> list[str]:
    """An override for each value that an argument sweeps over. Any other argument stands alone."""
    if key_of(argument) not in ("", *TEXT_KEYS):
        with suppress(HydraException):  # reported when Hydra is given it
            override = OverridesParser.create().parse_override(argument)
            if override.is_choice_sweep() or override.is_range_sweep():
                return [f"{argument.partition('=')[0]}={value}" for value in override.sweep_string_iterator()]
    return [argument]


def run_hydra(config_name: str, task: Callable[[DictConfig], Any], arguments: list[str]) -> None:
    sweep = any(flag in arguments for flag in SWEEP_FLAGS)
    # argparse takes the overrides only in one piece, so flags are moved behind them.
    overrides = [each for each in arguments if key_of(each)]
    flags = [each for each in arguments if each not in overrides]
    command_line = [f"asc {config_name}", *(_as_typed(each, sweep) for each in overrides), *flags]
    for each in overrides:
        _check_not_removed(each, config_name)
    mistakes = []

    def job(config: DictConfig) -> Any:
        try:
            return task(config)
        except (UserError, OSError) as error:
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            mistakes.append(error)  # raised through Hydra, it would come after a line with all the overrides

    # Hydra reads only sys.argv, and hands exceptions on only with this variable set.
    usual, sys.argv = sys.argv, command_line
    try:
        with env_override({"HYDRA_FULL_ERROR": "1"}):
            hydra.main(str(CONF), config_name, version_base="1.3")(job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_plain(error, config_name)) from error
    finally:
        sys.argv = usual
    if mistakes:
        raise mistakes[0]


def print_failure(overrides: Iterable[str], why: str) -> None:
    job = " ".join(override.lstrip("+") for override in overrides)
    print(printable(f"Failed: {job}: {why.splitlines()[0]}"), file=sys.stderr)


def _check_not_removed(override: str, config_name: str) -> None:
    key, remedy = key_of(override), f"Leave it out, or give a value: see `asc {config_name} --help`."
    if override.startswith("~") and not MAY_BE_REMOVED.fullmatch(key):
        raise UserError(f"{override} would remove a setting that is needed. {remedy}")
    if override.partition("=")[2] == "null" and key not in MAY_BE_NULL and "." not in key:
        raise UserError(f"{key} cannot be null. {remedy}")


def _as_typed(argument: str, sweep: bool) -> str:
    start, _, value = argument.partition("=")
    return f"{start}={quoted(key_of(argument), value, sweep)}" if is_text(key_of(argument)) else argument


def _plain(error: Exception, config_name: str) -> str:
    message = (str(error) or str(error.__cause__)).partition("Config search path:")[0].strip()
    if message.startswith("Could not override"):
        return f"{message.splitlines()[0]} There is no such setting. `asc {config_name} --help` lists them."
    if "missing EQUAL" in message:
        folder = "data.root" if config_name == "train" else "runs"
        return f"Settings are written KEY=VALUE. To name a folder: asc {config_name} {folder}=FOLDER"
    if message.startswith("Ambiguous value"):
        return f"{message.splitlines()[0]}. To sweep over the values, add -m. To give a list, write [a,b]."
    return message

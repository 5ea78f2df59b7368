"""Runs a task under Hydra, with paths taken as typed and Hydra's errors as plain messages."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from asc.errors import UserError

PACKAGE = Path(__file__).parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
PATH_KEYS = ("data.root", "output_dir", "cache_dir", "runs")
SWEEP_FLAGS = ("-m", "--multirun")
MAY_BE_NULL = ("fuse",)  # of the keys outside a group


def key_of(argument: str) -> str:
    """The setting that an override names. A flag and its value, as in `--config-dir models`, name none."""
    is_override = argument.startswith("~") or ("=" in argument and not argument.startswith("-"))
    return argument.partition("=")[0].lstrip("+~") if is_override else ""


def swept_over(argument: str) -> list[str]:
    """An override for each value that an argument sweeps over. Any other argument stands alone."""
    if key_of(argument) not in ("", *PATH_KEYS):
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
    command_line = [f"asc {config_name}", *(_quote_path(each, sweep) for each in overrides), *flags]
    for each in overrides:
        if each.partition("=")[2] == "null" and (key := key_of(each)) not in MAY_BE_NULL and "." not in key:
            raise UserError(f"{key} cannot be null. Leave it out, or give a value: see `asc {config_name} --help`.")
    mistakes = []

    def guarded(config: DictConfig) -> None:
        try:
            task(config)
        except (UserError, OSError) as error:
            if sweep:
                raise
            mistakes.append(error)  # raised through Hydra, it would come with a second message

    try:
        # Hydra reads only sys.argv, and hands exceptions on only with this variable set.
        with patch.object(sys, "argv", command_line), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
            hydra.main(str(CONF), config_name, version_base="1.3")(guarded)()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_plain(error, config_name)) from error
    if mistakes:
        raise mistakes[0]


def _quote_path(argument: str, sweep: bool) -> str:
    key, _, value = argument.partition("=")
    if key_of(argument) not in PATH_KEYS or value in ("", "null") or value[0] in "'\"":
        return argument
    if "," in value and not (sweep and key_of(argument) == "data.root"):
        raise UserError(f"To Hydra a comma separates the values of a sweep. Quote the path twice: \"{key}='{value}'\"")
    quoted = (QuotedString(path.replace("${", r"\${"), Quote.single).with_quotes() for path in value.split(","))
    return f"{key}={','.join(quoted)}"


def _plain(error: Exception, config_name: str) -> str:
    message = (str(error) or str(error.__cause__)).partition("Config search path:")[0].strip()
    if message.startswith("Could not override"):
        return f"{message.splitlines()[0]} There is no such setting. `asc {config_name} --help` lists them."
    if message.startswith("Ambiguous value"):
        return f"{message.splitlines()[0]}. To sweep over the values, add -m. To give a list, write [a,b]."
    return message

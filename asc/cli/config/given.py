"""Which settings the user gave, and the defaults that give way to them."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import yaml
from hydra import compose
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser

from asc.cli.config.build import primitives
from asc.cli.config.hydra_app import key_of, swept_over
from asc.evaluation.runs.naming import flatten

LENGTH_KEYS = ("model.epochs", "optimiser.epochs", "optimiser.least_steps", "optimiser.most_steps")
ENCODER_KEYS = ("features.encoder", "features.revision", "features.layers")
THE_KEYS = "<keys>"  # in a note, stands for the keys that it is about

log = logging.getLogger(__name__)


def typed_keys(arguments: Iterable[str]) -> list[str]:
    """The keys on a command line. `a={b:1}` counts as `a.b`."""
    keys: list[str] = []
    for argument in arguments:
        if argument.partition("=")[2].startswith("{"):
            for override in OverridesParser.create().parse_overrides(swept_over(argument)):
                keys += flatten({key_of(argument): override.value()})
        elif not argument.startswith("~"):
            keys.append(key_of(argument))
    return keys


def keys_in_own_files() -> set[str]:
    """The keys that this job's options from `--config-dir` set."""
    runtime = HydraConfig.get().runtime
    keys: set[str] = set()
    folders = [Path(source.path) for source in runtime.config_sources if source.provider == "command-line"]
    for choice, option in runtime.choices.items():
        group, _, package = choice.partition("@")
        for path in filter(Path.is_file, (folder / group / f"{option}.yaml" for folder in folders)):
            keys |= flatten(yaml.safe_load(path.read_bytes()) or {}, f"{package or group}.").keys()
    return keys


def obeying_optimiser(optimiser: dict[str, Any], given: Collection[str]) -> dict[str, Any]:
    """Default bounds on the steps hold only against default epochs, and against each other."""
    least, most = optimiser.get("least_steps"), optimiser.get("most_steps")
    crossed = isinstance(least, int) and isinstance(most, int) and least > most
    unbounded = {"least_steps": 0, "most_steps": None} if crossed or "optimiser.epochs" in given else {}
    return optimiser | {
        key: value for key, value in unbounded.items() if key in optimiser and f"optimiser.{key}" not in given
    }


def ends_by_steps(trainer: dict[str, Any], given: Collection[str]) -> bool:
    """As in Lightning, `max_steps` without a number of epochs is the length of the training."""
    steps = trainer.get("max_steps")
    has_epochs = trainer["max_epochs"] or any(key.endswith(LENGTH_KEYS) for key in given)
    return isinstance(steps, int) and steps > 0 and not has_epochs


def restore_defaults(config: dict[str, Any], keys: Collection[str]) -> None:
    """Undo what the command line did to these keys."""
    hydra = HydraConfig.get()
    choices = [each for each in hydra.overrides.task if key_of(each) in hydra.runtime.choices]
    defaults = flatten(primitives(compose("train", choices)))
    for key in keys:
        *parents, last = key.split(".")
        node = config
        for parent in parents:
            node = node[parent]
        if key in defaults:
            node[last] = defaults[key]
        else:
            del node[last]


def log_ignored(notes: dict[str, str]) -> None:
    """Keys that share a note share a line."""
    for note in dict.fromkeys(notes.values()):
        log.warning(note.replace(THE_KEYS, " or ".join(key for key in notes if notes[key] == note)))

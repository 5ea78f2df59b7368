"""From Hydra's settings to the objects below the command line."""

import os
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from omegaconf import DictConfig, OmegaConf

from asc.data.choices import TASK_NAMES, Choices
from asc.data.folds import validation_split
from asc.data.recording import Dataset, Split
from asc.errors import UserError, check_choice, check_range
from asc.files import typed_path
from asc.tracking.settings import Tracking

SPLIT_KEYS = ("name", "root", "fold", "channels", "frame_seconds", "decision_seconds", "validation")
CHOICE_KEYS = ("layout", "groups", "label")


def primitives(config: DictConfig) -> Any:
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)


def as_path(value: object) -> Path:
    return typed_path(str(value)).absolute()


def absolute_root(root: object) -> str | list[str] | None:
    """`data.root` as a run records it. A list of one source is that source."""
    if not isinstance(root, list):
        return None if root is None else str(as_path(root))
    if not root:
        raise UserError("data.root=[] names no source. Give a folder, a manifest, or a list of them.")
    paths = sorted({str(as_path(each)) for each in root})
    return paths if len(paths) > 1 else paths[0]


def check_keys(group: str, given: Collection[str], valid: Collection[str]) -> None:
    """Hydra accepts `+data.flod=1` in silence."""
    for key in given:
        if key not in valid:
            guess = "".join(f" Did you mean {group}{close}?" for close in get_close_matches(key, valid, n=1))
            raise UserError(f"{group}{key} is not a setting.{guess} The valid ones are: {', '.join(valid)}.")


def parameters_of(node: dict[str, Any]) -> list[str]:
    try:
        return list(signature(resolve_name(node["_target_"])).parameters)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{node['_target_']} cannot be imported ({error}). Install its package.") from error


def build(group: str, node: dict[str, Any], ours: Collection[str] = (), **known: Any) -> Any:
    """Call the node's `_target_` with its keys. It gets those in `ours` and `known` only if it asks for them."""
    parameters = parameters_of(node)
    given = {key: value for key, value in node.items() if key != "_target_"}
    check_keys(f"{group}.", given, list(dict.fromkeys([*ours, *(key for key in parameters if key not in known)])))
    return resolve_name(node["_target_"])(
        **{key: value for key, value in {**given, **known}.items() if key in parameters}
    )


def settled_features(features: dict[str, Any], paper: bool) -> dict[str, Any]:
    """`normalise: auto` marks the front ends whose papers keep the level."""
    return features | {"normalise": not paper} if features.get("normalise") == "auto" else features


def build_tracking(logger: dict[str, Any], group: str) -> Tracking | None:
    """W&B's settings, if that is the logger."""
    if "_target_" not in logger:
        check_keys("logger.", logger, ["name"])
    if logger.get("_target_") != f"{Tracking.__module__}.{Tracking.__name__}":
        return None
    return build("logger", {**logger, "group": logger["group"] or group}, ["name"])


def open_dataset(data: dict[str, Any], cache_dir: Path, task: str = "classify") -> Dataset:
    check_choice("task", task, TASK_NAMES)
    if "_target_" not in data:
        raise UserError("This data= option names no dataset: it only holds keys that others share. Choose another.")
    root, parameters = absolute_root(data["root"]), parameters_of(data)
    # A dataset of the user's own may have parameters of these names.
    typed = (None if key in parameters else data.get(key) for key in CHOICE_KEYS)
    choices = Choices.typed(*typed, spectrograms=data.get("frame_seconds") is not None, task=task)
    if "choices" not in parameters:
        choices.check_unused(f"data={data['name']}")
        if isinstance(root, list):
            raise UserError(f"data={data['name']} takes one folder in data.root, not a list.")
    paths = list(map(Path, root)) if isinstance(root, list) else root and Path(root)
    known = {"root": paths, "cache_dir": cache_dir, "choices": choices, "several_labels": choices.several_labels}
    return build("data", data, (*SPLIT_KEYS, *CHOICE_KEYS), **known)


def recorded(data: dict[str, Any]) -> dict[str, Any]:
    """The data's settings as a run stores them. A choice that was not made leaves no key."""
    kept = {key: value for key, value in data.items() if key not in CHOICE_KEYS or value not in (None, "auto")}
    return {**kept, "root": absolute_root(data["root"])}


def check_decision_seconds(data: dict[str, Any]) -> None:
    if data["decision_seconds"] is not None:
        check_range("data.decision_seconds", data["decision_seconds"], 0.01, 3600)


def choose_split(dataset: Dataset, data: dict[str, Any]) -> Split:
    check_choice("data.validation", data["validation"], (True, False))
    check_decision_seconds(data)
    if not data["validation"]:
        return dataset.split(data["fold"])
    if not (split := dataset.own_validation_split(data["fold"])):
        fold = dataset.split(data["fold"])
        split = replace(validation_split(fold.train), aside=fold.test)
    return replace(split, validation=split.test)


def with_held_out(dataset: Dataset, data: dict[str, Any], split: Split) -> Split:
    """For callbacks that watch validation: a fifth of the training side is held out, and the test side stays."""
    return replace(choose_split(dataset, {**data, "validation": True}), test=split.test, aside=())


def writable_folder(config: dict[str, Any], key: str) -> Path:
    """Checked before any work, as the defaults fail in a read-only install or without a home folder."""
    text, folder = str(config[key]), as_path(config[key])
    remedy = f"Give another: {key}=FOLDER" + ", or set ASC_CACHE_DIR" * (key == "cache_dir")
    if text.startswith("~/") and typed_path(text) == Path(text):
        raise UserError(f"{key} is {text}, and you have no home folder. {remedy}")
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not os.access(nearest, os.W_OK):
        raise UserError(f"{key} is {folder}, and you cannot write to {nearest}. {remedy}")
    return folder

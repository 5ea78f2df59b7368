"""From the model's settings to the members of a run."""

import logging
import re
from collections.abc import Collection
from functools import cache
from typing import Any

import yaml

from asc.cli.build import build, check_keys, parameters_of
from asc.cli.hydra_app import CONF
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.training.members import Member

log = logging.getLogger(__name__)


def build_members(config: dict[str, Any], typed: Collection[str], sweep: bool) -> tuple[list[Member], dict[str, Any]]:
    """The members, and those of the settings that they use. Of the `typed` keys, those without effect are named."""
    foreign = _foreign_keys(config["model"])
    model = {key: value for key, value in config["model"].items() if key not in foreign}
    ignored = [f"model.{key}" for key in sorted(foreign)]
    if "members" not in model:
        member, settings = _member(str(model["name"]), {**config, "model": model}, config["data"])
        ignored += _unused(typed, ["optimiser"] * ("optimiser" not in settings))
        if ignored and not sweep:  # a sweep may well set what only some of its models have
            log.warning("%s has no %s: ignored.", model["name"], " or ".join(ignored))
        return [member], settings
    members, used = _fusion(model, config)
    borrows = any("optimiser" in used[name] and "optimiser" not in own for name, own in model["members"].items())
    if ignored := ignored + _unused(typed, ["features"] if borrows else ["features", "optimiser"]):
        log.warning(
            "%s has no %s: ignored. Each member has its own, under model.members.NAME for NAME in %s.",
            *(model["name"], " or ".join(ignored), ", ".join(used)),
        )
    return members, {"model": {"name": model["name"], "members": used}}


def _unused(typed: Collection[str], groups: Collection[str]) -> list[str]:
    return [key for key in typed if key.partition(".")[0] in groups]


def _fusion(model: dict[str, Any], config: dict[str, Any]) -> tuple[list[Member], dict[str, Any]]:
    """A fusion lists its members' settings under `model.members`."""
    check_keys("model.", model, ["name", "members"])
    if not (isinstance(model["members"], dict) and model["members"]):
        raise UserError(f"model.members is left without a member. Keep at least one of {model['name']}'s.")
    members, used = [], {}
    for name, own in model["members"].items():
        own = own if isinstance(own, dict) else {}
        check_keys(f"model.members.{name}.", own, ["model", "features", "optimiser", "weight"])
        if not (re.fullmatch(r"\w+", name) and {"model", "features"} <= own.keys()):
            raise UserError(f"model.members.{name} needs a plain name, a model and features, as in model=best.")
        member, used[name] = _member(name, {"optimiser": config["optimiser"], **own}, config["data"])
        members.append(member)
    return members, used


def _member(name: str, config: dict[str, Any], data: dict[str, Any]) -> tuple[Member, dict[str, Any]]:
    settings: dict[str, Any] = {key: config[key] for key in ("model", "features", "weight") if key in config}
    optimiser = None
    if "optimiser" in parameters_of(config["model"]):
        settings["optimiser"], optimiser = config["optimiser"], build("optimiser", config["optimiser"])
    recipe = build("model", config["model"], ["name"], optimiser=optimiser)
    extractor = Extractor(build("features", config["features"]), data["channels"], data["frame_seconds"])
    return Member(name, recipe, extractor, config.get("weight", 1.0)), settings


def _foreign_keys(model: dict[str, Any]) -> set[str]:
    """The keys that only other models have. A model then runs once in a sweep over such a key."""
    own = parameters_of(model) if "_target_" in model else ["members"]
    return (model.keys() - {"name", "_target_", *own}) & _keys_of_all_models()


@cache
def _keys_of_all_models() -> set[str]:
    return {key for path in (CONF / "model").glob("*.yaml") for key in yaml.safe_load(path.read_bytes())}

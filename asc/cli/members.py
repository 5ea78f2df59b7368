"""From the model's settings to the members of a run."""

import re
from functools import cache
from typing import Any

import yaml

from asc.cli.build import build, check_keys, parameters_of
from asc.cli.hydra_app import CONF
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.training.members import Member


def build_members(config: dict[str, Any], quiet: bool) -> tuple[list[Member], dict[str, Any]]:
    """The members, and those of the settings that they use. A fusion lists its members' own under `model.members`."""
    model = _own_keys(config["model"], quiet)
    if "members" not in model:
        member, settings = _member(str(model["name"]), {**config, "model": model}, config["data"])
        return [member], settings
    check_keys("model.", model, ["name", "members"])
    members, used = [], {}
    for name, own in model["members"].items():
        check_keys(f"model.members.{name}.", own, ["model", "features", "optimiser", "weight"])
        if not (re.fullmatch(r"\w+", name) and {"model", "features"} <= own.keys()):
            raise UserError(f"model.members.{name} needs a plain name, a model and features, as in model=best.")
        member, used[name] = _member(name, {"optimiser": config["optimiser"], **own}, config["data"])
        members.append(member)
    return members, {"model": {"name": model["name"], "members": used}}


def _member(name: str, config: dict[str, Any], data: dict[str, Any]) -> tuple[Member, dict[str, Any]]:
    settings: dict[str, Any] = {key: config[key] for key in ("model", "features", "weight") if key in config}
    optimiser = None
    if "optimiser" in parameters_of(config["model"]):
        settings["optimiser"], optimiser = config["optimiser"], build("optimiser", config["optimiser"])
    recipe = build("model", config["model"], ["name"], optimiser=optimiser)
    extractor = Extractor(build("features", config["features"]), data["channels"], data["frame_seconds"])
    return Member(name, recipe, extractor, config.get("weight", 1.0)), settings


def _own_keys(model: dict[str, Any], quiet: bool) -> dict[str, Any]:
    """Without the keys that only other models have. A model then runs once in a sweep over such a key."""
    own = parameters_of(model) if "_target_" in model else ["members"]
    foreign = (model.keys() - {"name", "_target_", *own}) & _keys_of_all_models()
    if foreign and not quiet:
        print(f"{model['name']} has no {' or '.join(f'model.{key}' for key in sorted(foreign))}: ignored.")
    return {key: value for key, value in model.items() if key not in foreign}


@cache
def _keys_of_all_models() -> set[str]:
    return {key for path in (CONF / "model").glob("*.yaml") for key in yaml.safe_load(path.read_bytes())}

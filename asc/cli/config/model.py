"""From the `model`, `features`, `optimiser`, `trainer` and `callbacks` groups to typed settings."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import yaml

from asc.cli.config.build import build, check_keys, parameters_of, settled_features
from asc.cli.config.given import (
    ENCODER_KEYS,
    THE_KEYS,
    ends_by_steps,
    keys_in_own_files,
    obeying_optimiser,
    restore_defaults,
)
from asc.cli.config.hydra_app import CONF
from asc.cli.config.lightning import CallbackFactory, with_optimisers
from asc.cli.config.unused import unused_keys
from asc.errors import UserError, check_choice, check_range
from asc.features.cleaning import Cleaning
from asc.features.extractor import Extractor
from asc.tasks import CLASSIFY, TASKS
from asc.training.callbacks import watches_validation
from asc.training.detection.settings import DetectorSettings
from asc.training.fitting import MemberSettings, ModelSettings
from asc.training.trainer.schedules import Scheduler
from asc.training.trainer.settings import TrainerSettings


class BuiltModel(NamedTuple):
    settings: ModelSettings
    trainer: TrainerSettings
    record: dict[str, Any]  # the part of config.yaml that decides their result
    notes: dict[str, str]  # for each typed key that has no effect
    needs_validation: bool


def build_model(config: dict[str, Any], typed: Collection[str]) -> BuiltModel:
    """A `typed` key without effect gets its default back, so that a sweep over it is one run, not several alike."""
    config["paper"] = _follows_paper(config)
    given = {*typed, *keys_in_own_files()}
    members, record, absent = _build(config, given)
    if config["callbacks"] and not any(getattr(each.recipe, "uses_gradient_descent", True) for each in members):
        note = f"{record['model']['name']} has no epochs for {THE_KEYS}: ignored."
        absent |= {key: note for key in given if key.startswith("callbacks")}
        config["callbacks"] = {}
    callbacks = CallbackFactory(config["callbacks"])()
    holders = [getattr(each.recipe, "optimiser", each.recipe) for each in members]  # of an algorithm and a scheduler
    algorithms = _each_of_kind(partial, "algorithm", holders)
    schedulers = _each_of_kind(Scheduler, "scheduler", holders)
    watched = any(map(watches_validation, [*callbacks, *schedulers]))
    notes = _without_effect(members, config, given, has_validation=watched or config["data"]["validation"])
    if idle := {key: note for key, note in notes.items() if key in typed}:
        restore_defaults(config, idle)
        members, record, _ = _build(config, given - idle.keys())
    trainer = _trainer(config, given - idle.keys() - absent.keys())
    record["trainer"] = config["trainer"] | ({"max_epochs": -1} if trainer.ends_by_steps else {})
    record["paper"] = config["paper"]
    # Stored runs lack these keys, and are the same system as a run with their defaults.
    record |= {
        key: config[key]
        for key, default in [("callbacks", {}), ("task", CLASSIFY.name), ("band", "auto"), ("resolution", "auto")]
        if config[key] != default
    }
    task, block_seconds = TASKS[config["task"]], config["data"]["decision_seconds"]
    own_parts = [*map(type, callbacks), *(each.func for each in algorithms), *(each.make.func for each in schedulers)]
    common = record["model"]["name"], members, task, block_seconds, own_parts
    settings = _detector(common, config, typed) if task.is_timed else ModelSettings(*common, _top_of_band(config))
    return BuiltModel(settings, trainer, record, idle | absent, watched)


def _top_of_band(config: dict[str, Any]) -> float | None:
    if config["resolution"] != "auto" or isinstance(config["band"], list):
        raise UserError("resolution= and band=[LOW,HIGH] are for task=detect. Other tasks take band=HIGH.")
    if config["band"] == "auto":
        return None
    check_range("band", config["band"], 500, 384_000)
    if config["paper"] or config["data"]["frame_seconds"] is not None:
        raise UserError("band= applies to audio, and not with paper=true. Leave it out, or set features.sample_rate.")
    return config["band"]


def _detector(common: tuple[Any, ...], config: dict[str, Any], typed: Collection[str]) -> DetectorSettings:
    if config["data"]["frame_seconds"] is not None or config["data"]["channels"] != "mono":
        raise UserError("A detector mixes scenes from mono audio. Leave out data.frame_seconds and data.channels.")
    for key in typed:
        if re.search(r"features\.(slice_seconds|sample_rate)$|^data\.decision_seconds$", key):
            raise UserError(f"With task=detect, resolution=SECONDS and band=[LOW,HIGH] take the place of {key}.")
    bottom, top, band = 0, None, config["band"]
    if band != "auto":
        bottom, top = band if isinstance(band, list) and len(band) == 2 else (0, band)
        check_range("band", top, 20, 384_000)
        check_range("The start of the band", bottom, 0, 0.9 * top)
    if (step := None if config["resolution"] == "auto" else config["resolution"]) is not None:
        check_range("resolution", step, 0.0003, 2)
    return replace(DetectorSettings(*common), decision_seconds=None, band=top, bottom=bottom, step=step)


def _follows_paper(config: dict[str, Any]) -> bool:
    """`model.paper=true` sets `paper` too. Only the frame networks have another use for it."""
    model = config["model"]
    has_own = "_target_" in model and "paper" in parameters_of(model)
    of_model = model.get("paper", False) if has_own else model.pop("paper", False)
    check_choice("paper", config["paper"], (True, False))
    check_choice("model.paper", of_model, (True, False))
    return config["paper"] or of_model


def _each_of_kind(kind: type, name: str, holders: list[Any]) -> list[Any]:
    return [value for holder in holders if isinstance(value := getattr(holder, name, None), kind)]


def _trainer(config: dict[str, Any], given: set[str]) -> TrainerSettings:
    return TrainerSettings.of(
        config["trainer"],
        ends_by_steps=ends_by_steps(config["trainer"], given),
        callbacks=CallbackFactory(config["callbacks"]),
        checkpoint_seconds=config["checkpoint_seconds"],
    )


def _build(config: dict[str, Any], given: set[str]) -> tuple[list[MemberSettings], dict[str, Any], dict[str, str]]:
    """The members, their settings, and a note for each of the `given` keys that the model lacks."""
    foreign = _foreign_keys(config["model"])
    model = {key: value for key, value in config["model"].items() if key not in foreign}
    note = f"{model['name']} has no {THE_KEYS}: ignored."
    lacking = [f"model.{key}" for key in foreign]
    if "members" in model:
        members, used = _fusion(model, config, given)
        settings = {"model": {"name": model["name"], "members": used}}
        borrows = any("optimiser" in used[name] and "optimiser" not in own for name, own in model["members"].items())
        lacking += ["optimiser"] * (not borrows)
        shared = _for_encoders(config["features"], given) if any(each.encoder for each in members) else {}
        reaching = {"features", *(f"features.{key}" for key in shared)} if shared else set()
        lacking += ["features"]
        given = given - reaching
        lacking += [f"model.members.{name}.optimiser" for name in used if "optimiser" not in used[name]]
        note += f" Each member has its own, under model.members.NAME for NAME in {', '.join(used)}."
    else:
        member, settings = _member(
            str(model["name"]), {**config, "model": model}, config["data"], config["paper"], given
        )
        members = [member]
        lacking += ["optimiser"] * ("optimiser" not in settings)
    return members, settings, {key: note for key in given if any(f"{key}.".startswith(f"{each}.") for each in lacking)}


def _without_effect(
    members: list[MemberSettings], config: dict[str, Any], given: set[str], has_validation: bool
) -> dict[str, str]:
    """A note for each of the `given` keys that reaches a member, and matters to none."""
    trainer = _trainer(config, given)
    notes, used = {}, set()
    for member in members:
        reasons = unused_keys(member, trainer, has_validation)
        for key, full_key in _keys_of_member(member.name, config["model"], given).items():
            if key in reasons:
                notes[full_key] = f"There is no use for {THE_KEYS}, as {reasons[key]}: ignored."
            else:
                used.add(full_key)
    return {key: note for key, note in notes.items() if key not in used}


def _keys_of_member(name: str, model: dict[str, Any], given: set[str]) -> dict[str, str]:
    """The `given` keys that reach a member, by their names in a model that stands alone."""
    if "_target_" in model:
        return {key: key for key in given}
    prefix = f"model.members.{name}."
    shared = ("trainer.",) if "optimiser" in model["members"][name] else ("trainer.", "optimiser.")
    places = {key.rpartition("@")[2]: key for key in given}  # as in `optimiser@model.members.cnn.optimiser=sgd`
    return {place.removeprefix(prefix): key for place, key in places.items() if place.startswith((prefix, *shared))}


def _fusion(
    model: dict[str, Any], config: dict[str, Any], given: set[str]
) -> tuple[list[MemberSettings], dict[str, Any]]:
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
        for group in own.keys() - {"weight"}:
            if not isinstance(own[group], dict):
                package = f"model.members.{name}.{group}"
                raise UserError(f"{package} is a group of settings. To choose one: {group}@{package}={own[group]}")
        own_keys = _keys_of_member(name, model, given).keys()
        if _is_encoder(own["features"]):
            shared = _for_encoders(config["features"], given).items()
            own = own | {
                "features": own["features"] | {key: to for key, to in shared if f"features.{key}" not in own_keys}
            }
        member, used[name] = _member(
            name, {"optimiser": config["optimiser"], **own}, config["data"], config["paper"], own_keys
        )
        members.append(member)
    return members, used


def _is_encoder(features: dict[str, Any]) -> bool:
    return features.get("_target_") == "asc.features.pretrained.Pretrained"


def _for_encoders(features: dict[str, Any], given: set[str]) -> dict[str, Any]:
    """`features.encoder`, or a preset such as `features=ast`, reaches a fusion's encoder without the long path."""
    if "features" in given and _is_encoder(features):
        return features
    return {key: value for key, value in features.items() if f"features.{key}" in given.intersection(ENCODER_KEYS)}


def _member(
    name: str, config: dict[str, Any], data: dict[str, Any], paper: bool, given: Collection[str]
) -> tuple[MemberSettings, dict[str, Any]]:
    settings: dict[str, Any] = {key: config[key] for key in ("model", "features", "weight") if key in config}
    parameters, optimiser = parameters_of(config["model"]), None
    if "optimiser" in parameters:
        settings["optimiser"] = obeying_optimiser(config["optimiser"], given)
        optimiser = build("optimiser", with_optimisers("optimiser", settings["optimiser"]))
    if "scale_rate" in parameters and "model.rate" in given:
        settings["model"] = {**settings["model"], "scale_rate": settings["model"].get("scale_rate", False)}
    recipe = build("model", with_optimisers("model", settings["model"]), ["name"], optimiser=optimiser)
    if settings["model"].get("vote") is False:  # stored runs without the key are the same system
        settings["model"] = {key: value for key, value in settings["model"].items() if key != "vote"}
    paper = paper or config["model"].get("paper", False)
    settings["features"] = settled_features(settings["features"], paper)
    front_end = build("features", settings["features"])
    extractor = Extractor(front_end, data["channels"], data["frame_seconds"], None if paper else Cleaning())
    return MemberSettings(name, recipe, extractor, config.get("weight", 1.0), frozenset(given)), settings


def _foreign_keys(model: dict[str, Any]) -> set[str]:
    """The keys that only other models have. A model then runs once in a sweep over such a key."""
    own = parameters_of(model) if "_target_" in model else ["members"]
    return (model.keys() - {"name", "_target_", *own}) & _keys_of_all_models()


@cache
def _keys_of_all_models() -> set[str]:
    in_files = {key for path in (CONF / "model").rglob("*.yaml") for key in yaml.safe_load(path.read_bytes())}
    return in_files | {"algorithm", "scheduler", "scale_rate"}

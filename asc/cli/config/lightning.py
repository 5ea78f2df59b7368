"""A user's callbacks, optimisers, schedulers and loggers, from their `_target_`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from lightning import Callback
from lightning.pytorch.loggers import Logger
from torch.optim.lr_scheduler import ReduceLROnPlateau

from asc.cli.config.build import check_keys, parameters_of
from asc.errors import UserError
from asc.training.trainer.schedules import Scheduler


@dataclass(frozen=True)
class CallbackFactory:
    nodes: dict[str, Any]

    def __call__(self) -> list[Callback]:
        return [_instance(f"callbacks.{name}", node, Callback) for name, node in self.nodes.items() if node is not None]


def logger_factory(node: dict[str, Any]) -> Callable[[Path], Logger]:
    """Unless the node says otherwise, the logger writes beneath the folder that it is given."""
    parameters = parameters_of(node)
    own = {key: value for key, value in node.items() if key != "name" or key in parameters}
    return lambda folder: _instance(
        "logger", ({"save_dir": str(folder)} if "save_dir" in parameters else {}) | own, Logger
    )


def with_optimisers(group: str, node: dict[str, Any]) -> dict[str, Any]:
    """The node, with its `algorithm` and its `scheduler` ready to be called."""
    if str(node.get("_target_")).startswith("torch.optim"):
        raise UserError(f"{group} also holds the epochs. Name that class in {group}.algorithm._target_.")
    built = dict(node)
    if _names_a_class(group, node.get("algorithm")):
        built["algorithm"] = _partial(f"{group}.algorithm", node["algorithm"])
    if _names_a_class(group, node.get("scheduler")):
        scheduler = node["scheduler"]
        make = _partial(f"{group}.scheduler", scheduler, ours=("interval", "monitor"))
        is_plateau = isinstance(make.func, type) and issubclass(make.func, ReduceLROnPlateau)
        monitor = scheduler.get("monitor", "val_loss") if is_plateau else None
        built["scheduler"] = Scheduler(make, scheduler.get("interval", "epoch"), monitor)
    return built


def _names_a_class(group: str, value: object) -> bool:
    """A plug-in's model may have a key of the same name for a plain value."""
    return isinstance(value, dict) or (value is not None and group == "optimiser")


def _check_target(key: str, node: Any) -> None:
    if not isinstance(node, dict) or "_target_" not in node:
        raise UserError(f"{key} needs a class and its arguments, as in {key}._target_=PACKAGE.CLASS.")


def _partial(key: str, node: Any, ours: tuple[str, ...] = ()) -> partial[Any]:
    _check_target(key, node)
    arguments = {name: value for name, value in node.items() if name not in ("_target_", "_partial_", *ours)}
    if "kwargs" not in (parameters := parameters_of(node)):
        check_keys(f"{key}.", arguments, [*parameters[1:], *ours])
    return partial(resolve_name(node["_target_"]), **arguments)


def _instance(key: str, node: Any, kind: type) -> Any:
    _check_target(key, node)
    try:
        made = instantiate(node, _convert_="all")
    except InstantiationException as error:
        why = " ".join(str(error.__cause__ or error).split())
        raise UserError(f"{key} cannot be made from {node['_target_']}: {why}") from error
    if not isinstance(made, kind):
        raise UserError(f"{key} must be a {kind.__name__} of the `lightning` package, and {node['_target_']} is not.")
    return made

"""The `trainer` keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from inspect import signature
from typing import Annotated, Any

from lightning import Trainer

from asc.errors import UserError, check_choice, check_range
from asc.settings import Settings, one_of, optional, whole

RESERVED = ("logger", "callbacks", "plugins", "strategy")
PRECISIONS = (32, "32-true", "bf16-mixed", "16-mixed")  # the others would convert the weights, which stages share


@dataclass(frozen=True)
class TrainerSettings(Settings):
    """The arguments of Lightning's Trainer that asc reads itself, and the `others`."""

    key_prefix = "trainer."

    accelerator: Annotated[str, one_of("cpu", "auto", "gpu", "cuda")] = "cpu"
    devices: int | str = 1
    num_nodes: int = 1
    precision: Annotated[int | str | None, optional(one_of(*PRECISIONS))] = None
    max_epochs: Annotated[int | None, optional(whole(1, 100_000))] = None  # replaces the epochs of every stage
    min_epochs: int | None = None
    min_steps: Annotated[int | None, optional(whole(0, 10**9))] = None
    ends_by_steps: bool = False  # `max_steps` is the length of every stage, whatever its epochs
    others: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_epochs is not None:
            check_range("trainer.min_epochs", self.min_epochs, 0, self.max_epochs or 100_000, whole=True)
        if self.devices not in (1, "auto") or self.num_nodes != 1:
            raise UserError("A job runs on one device. Run a parallel sweep: -m hydra/launcher=joblib")

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **rest: Any) -> "TrainerSettings":
        for key in arguments:
            check_choice("trainer.KEY", key, [name for name in signature(Trainer).parameters if name not in RESERVED])
        known = {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        return cls(**known, others={key: arguments[key] for key in arguments if key not in known}, **rest)

    def epochs(self, own: int, batches: int) -> int:
        """The Trainer's `max_epochs` for a stage that asks for its `own`."""
        if self.ends_by_steps:
            return -1
        return self.max_epochs or max(own, self.min_epochs or 0, -(-(self.min_steps or 0) // batches))

    def __str__(self) -> str:
        arguments = {"precision": self.precision, "max_epochs": self.max_epochs, **self.others}
        return " ".join(f"trainer.{key}={value}" for key, value in arguments.items() if value is not None)

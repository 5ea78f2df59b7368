"""The `trainer` keys."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from inspect import signature
from typing import Annotated, Any

from lightning import Callback, Trainer

from asc.errors import check_choice, check_range
from asc.settings import Settings, one_of, optional, whole

RESERVED = ("logger", "callbacks", "plugins")
PRECISIONS = (32, "32-true", "bf16-mixed", "16-mixed")  # the others would convert the weights, which stages share


@dataclass(frozen=True)
class TrainerSettings(Settings):
    """The arguments of Lightning's Trainer that asc reads itself, and the `others`."""

    key_prefix = "trainer."

    accelerator: Annotated[str, one_of("cpu", "auto", "gpu", "cuda")] = "cpu"
    devices: int | str = 1  # on each node
    num_nodes: Annotated[int, whole(1, 1024)] = 1
    strategy: Annotated[str, one_of("auto", "ddp")] = "auto"  # either way, several devices use DDP
    precision: Annotated[int | str | None, optional(one_of(*PRECISIONS))] = None
    max_epochs: Annotated[int | None, optional(whole(1, 100_000))] = None  # replaces the epochs of every stage
    min_epochs: int | None = None
    min_steps: Annotated[int | None, optional(whole(0, 10**9))] = None
    ends_by_steps: bool = False  # `max_steps` is the length of every stage, whatever its epochs
    callbacks: Callable[[], list[Callback]] = list  # each stage gets new ones
    checkpoint_seconds: float = field(default=5.0, repr=False)  # it changes no result
    others: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_epochs is not None:
            check_range("trainer.min_epochs", self.min_epochs, 0, self.max_epochs or 100_000, whole=True)
        check_range("trainer.devices", self.local_size, 1, 256, whole=True)
        check_range("checkpoint_seconds", self.checkpoint_seconds, 0, 10**9)

    @property
    def local_size(self) -> int:
        return 1 if self.devices == "auto" else self.devices  # type: ignore[return-value]

    @property
    def world_size(self) -> int:
        return self.local_size * self.num_nodes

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

"""Settings as dataclasses, whose annotations say which values are valid."""

from collections.abc import Callable
from functools import partial
from inspect import get_annotations
from typing import Annotated, ClassVar

from asc.errors import UserError, check_choice, check_range

Check = Callable[[str, object], None]  # takes a key and its value


class Settings:
    """The base of a dataclass with fields such as `epochs: Annotated[int, whole(1, 100)]`, which it checks."""

    key_prefix: ClassVar[str] = ""  # on the command line, as in `model.`

    def __post_init__(self) -> None:
        for owner in reversed(type(self).__mro__):
            for name, annotation in get_annotations(owner).items():
                for check in filter(callable, getattr(annotation, "__metadata__", ())):
                    check(self.key_prefix + name, getattr(self, name))


def between(low: float, high: float) -> Check:
    return partial(check_range, low=low, high=high)


def whole(low: int, high: int) -> Check:
    return partial(check_range, low=low, high=high, whole=True)


def one_of(*choices: object) -> Check:
    return partial(check_choice, choices=choices)


def optional(check: Check) -> Check:
    return lambda key, value: None if value is None else check(key, value)


def _check_layers(key: str, sizes: object) -> None:
    if not isinstance(sizes, list):
        raise UserError(f"{key}={sizes} is not valid. Give a list of layer sizes, such as {key}=[512,512].")
    for size in sizes:
        check_range(key, size, 1, 16_384, whole=True)


def _check_text(key: str, value: object) -> None:
    if not (isinstance(value, str) and value):
        raise UserError(f"{key}={value} is not valid. Give a name.")


Text = Annotated[str, _check_text]
Flag = Annotated[bool, one_of(True, False)]
Count = Annotated[int, whole(1, 100_000)]
LayerSizes = Annotated[list[int], _check_layers]

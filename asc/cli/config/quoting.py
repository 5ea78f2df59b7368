"""Quotes paths and column names, so that Hydra's grammar takes them as they were typed."""

import os
import re

from hydra.core.override_parser.types import Quote, QuotedString

from asc.errors import UserError
from asc.files import typed_path

DATA_KEYS = ("data.root", "data.label", "data.groups")  # these may be lists, and may be swept over
TEXT_KEYS = (*DATA_KEYS, "output_dir", "cache_dir", "runs")
ENCODER = "features.encoder"  # a member has one too

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
LIST = rf"\[(?:{QUOTED}|\[[^][]*]|[^][])*]"
ITEM = re.compile(rf"\s*(?:{QUOTED})\s*(?=,|$)|[^,]+")
SWEPT_VALUE = re.compile(rf"(?:{LIST}|{QUOTED})(?=,|$)|[^,]+")


def is_text(key: str) -> bool:
    return key in TEXT_KEYS or key.endswith(ENCODER)


def quoted(key: str, value: str, sweep: bool) -> str:
    """The value of a key that `is_text`, in Hydra's grammar."""
    if value in ("", "null"):
        return value
    values = SWEPT_VALUE.findall(value)
    if values != [value] and not (sweep and (key in DATA_KEYS or key.endswith(ENCODER))):
        as_list = f" For several, give a list: {key}=[{value}]" * (key in DATA_KEYS)
        raise UserError(
            f"To Hydra a comma separates the values of a sweep. Quote it twice: \"{key}='{value}'\".{as_list}"
        )
    return ",".join(_list(each) if _is_list(key, each) else _text(each) for each in values)


def _is_list(key: str, value: str) -> bool:
    """A folder may be named `[old]`."""
    is_path = key == "data.root" and os.path.lexists(typed_path(value))
    return key in DATA_KEYS and bool(re.fullmatch(LIST, value)) and not is_path


def _list(value: str) -> str:
    return f"[{','.join(_text(item.strip()) for item in ITEM.findall(value[1:-1]) if item.strip())}]"


def _text(value: str) -> str:
    if value == "null" or re.fullmatch(QUOTED, value):
        return value
    return QuotedString(value.replace("${", r"\${"), Quote.single).with_quotes()

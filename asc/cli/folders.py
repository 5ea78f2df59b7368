"""The folders that a command writes to."""

import os
from pathlib import Path
from typing import Any

from asc.cli.build import as_path
from asc.errors import UserError
from asc.files import typed_path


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

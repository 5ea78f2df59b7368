"""Says how a dataset was understood, before anything is trained or scored on it."""

import os
import shlex
from pathlib import Path
from typing import Any

from asc.data.description import describe
from asc.data.recording import Dataset
from asc.errors import UserError
from asc.evaluation.runs.naming import dataset_name, flatten
from asc.files import digest


def print_understood(dataset: Dataset, data: dict[str, Any], cache_dir: Path) -> None:
    name = dataset_name(flatten({"data": data}))
    print(describe(dataset, name, cache_dir, data["frame_seconds"]), flush=True)


def is_first_job_on(data: dict[str, Any], started: float, output_dir: Path, in_sweep: bool) -> bool:
    """Among a command's jobs. A sweep's may run in several processes, so its first one leaves a mark."""
    read = {key: value for key, value in data.items() if key not in ("fold", "channels", "validation")}
    mark = output_dir / ".sweeps" / f"data-{digest(started, read)[:16]}"
    if not in_sweep:
        return not mark.exists()
    mark.parent.mkdir(parents=True, exist_ok=True)
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def check_not_one_folder_up(dataset: Dataset) -> None:
    """A folder that holds the class folders is read as a single class."""
    folders = {each.path.parent for each in dataset.recordings}
    if (
        len(dataset.classes) == 1 < len(folders)
        and (holder := Path(os.path.commonpath(folders))).name in dataset.classes
    ):
        raise UserError(
            f"Training needs at least two classes, and all recordings lie in {holder.name}. "
            f"If its subfolders are the classes, set {shlex.quote(f'data.root={holder}')}"
        )

"""Finding saved models, without importing torch."""

import logging
from pathlib import Path

from asc.audio import is_recording
from asc.errors import UserError
from asc.evaluation.runs.data_versions import which_dataset
from asc.evaluation.runs.naming import dataset_name
from asc.evaluation.runs.stored import counting_runs, folders_beneath, is_run
from asc.text import printable

MODEL_FILE = "model.pt"

log = logging.getLogger(__name__)


def holds_models(folder: Path) -> bool:
    return any((each / MODEL_FILE).is_file() for each in folders_beneath(folder))


def model_files(paths: list[Path]) -> list[Path]:
    """The model files that the paths stand for, each once."""
    files = []
    for path in paths:
        if is_recording(path) and path.is_file():
            raise UserError(f"{path} is a recording. Name the model first: a run's folder or its {MODEL_FILE}.")
        files += _models_in(path) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())


def _models_in(root: Path) -> list[Path]:
    """A run's model, or those beneath a folder. Of runs, only those count that a report would count."""
    if (root / MODEL_FILE).is_file():
        return [root / MODEL_FILE]
    folders = list(folders_beneath(root))
    runs, notes = counting_runs(folders)
    kept = [*(run.folder for run in runs), *(folder for folder in folders if not is_run(folder))]
    if not (files := sorted(file for folder in kept if (file := folder / MODEL_FILE).is_file())):
        problem = f"{root} holds no {MODEL_FILE}{' that counts' * bool(notes)}."
        raise UserError(" ".join([problem, *notes, "Name a run's folder, or a folder of runs."]))
    if len(datasets := {which_dataset(run.settings): dataset_name(run.settings) for run in runs}) > 1:
        notes.append(f"The runs in {root} were trained on several datasets: {', '.join(datasets.values())}.")
    for note in notes:
        log.warning(printable(note))
    return files

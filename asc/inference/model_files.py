"""Finding saved models, without importing torch."""

from pathlib import Path

from asc.audio import is_recording
from asc.errors import UserError
from asc.evaluation.stored import superseded

MODEL_FILE = "model.pt"


def models_in(folder: Path) -> list[Path]:
    """A run's model, or those of the runs beneath a folder. As in a report, only the latest of a repeated run."""
    if (folder / MODEL_FILE).is_file():
        return [folder / MODEL_FILE]
    files = sorted(folder.rglob(MODEL_FILE))
    older = superseded(folder) if len(files) > 1 else set()
    return [file for file in files if file.parent not in older]


def model_files(paths: list[Path]) -> list[Path]:
    """The model files that the paths stand for, each once."""
    files = []
    for path in paths:
        if is_recording(path) and path.is_file():
            raise UserError(f"{path} is a recording. Name the model first: a run's folder or its {MODEL_FILE}.")
        if not (found := models_in(path) if path.is_dir() else [path]):
            raise UserError(f"{path} holds no {MODEL_FILE}. Name a run's folder, or a folder of runs.")
        files += found
    return list({file.resolve(): file for file in files}.values())

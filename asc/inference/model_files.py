"""Finding saved models, without importing torch."""

from pathlib import Path

from asc.audio import is_recording
from asc.errors import UserError

MODEL_FILE = "model.pt"


def models_in(folder: Path) -> list[Path]:
    """A run's model, or those of all the runs beneath a folder."""
    return [folder / MODEL_FILE] if (folder / MODEL_FILE).is_file() else sorted(folder.rglob(MODEL_FILE))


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

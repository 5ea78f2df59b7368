"""What the commands that use models share: their paths, and where results go. Nothing here imports torch."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from asc.errors import UserError
from asc.files import atomic, typed_path
from asc.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from asc.inference.predictor import Predictor

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def new_parser(command: str, description: str, recordings: str, output: str) -> argparse.ArgumentParser:
    usage = f"asc {command} RUN_OR_MODEL... {recordings} [OPTIONS]"
    parser = argparse.ArgumentParser(f"asc {command}", usage, description)
    parser.add_argument(
        "paths",
        nargs="+",
        type=typed_path,
        metavar="PATH",
        help="the models (run folders, model files or folders of runs; several are fused), then the audio",
    )
    parser.add_argument("-o", "--output", type=typed_path, metavar="FILE", help=output)
    parser.add_argument("--force", action="store_true", help="replace files that exist")
    return parser


def add_threshold(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        action="append",
        metavar="[CLASS=]P",
        help="the probability that a sound must reach: lower misses less, and gives more false alarms. "
        "It may be repeated (default: each class's own, fitted in training)",
    )


def thresholds_of(given: Sequence[str] | None, classes: Sequence[str]) -> dict[str, float] | None:
    """A class's own goes before one for all."""
    thresholds: dict[str, float] = {}
    for text in sorted(given or [], key=lambda text: "=" in text):
        name, _, value = text.rpartition("=")
        try:
            thresholds |= dict.fromkeys([name] if name else classes, float(value))
        except ValueError as error:
            raise UserError(f"--threshold {text} is not valid. Give a probability, as in 0.7 or dog=0.7.") from error
    return thresholds or None


def split_paths(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The model files, and the audio. The first path is always a model, and the last one audio."""
    from asc.data.paths import find_recordings
    from asc.inference.model_files import MODEL_FILE, holds_models, model_files

    def is_model(path: Path) -> bool:
        if not path.is_dir():
            return path.suffix == ".pt"
        return (path / MODEL_FILE).exists() or (holds_models(path) and not find_recordings(path))

    count = 1 + len(list(takewhile(is_model, paths[1:-1])))
    models = model_files(list(paths[:count]))
    if len(paths) == 1 or paths[-1].suffix == ".pt":
        raise UserError("Name the audio too, after the models.")
    return models, list(paths[count:])


def only_one(recordings: Sequence[Path]) -> Path:
    if len(recordings) > 1 or recordings[0].is_dir():
        raise UserError(f"Give one recording after the models, not: {', '.join(map(str, recordings))}")
    return recordings[0]


def load(models: list[Path]) -> "Predictor":
    from asc.inference.predictor import Predictor

    predictor = Predictor.load(models)
    if len(models) > 1:
        print(f"Fusing {len(models)} models.", file=sys.stderr)
    return predictor


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None], force: bool) -> None:
    """Before any work: no file is replaced unasked, and an input never."""
    from asc.audio import AUDIO_SUFFIXES

    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir():
            raise UserError(f"{path} is a folder. Give the output a file's name.")
        if path.resolve() in taken or path.suffix.lower() in AUDIO_SUFFIXES:
            raise UserError(f"{path} is named as an input, another output or audio. Give the output another name.")
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not an ordinary file. Name one, or leave the option out.")
        if path.exists() and not force:
            raise UserError(f"{path} exists. Give the output another name, or add --force to replace it.")
        taken.add(path.resolve())


@contextmanager
def opened(output: Path | None) -> Iterator[TextIO]:
    """The file, which appears only once it is whole, or else standard output."""
    if output is None:
        yield sys.stdout
    else:
        with atomic(output) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
            yield stream


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise UserError(f"{path} is not a picture's name. End it in one of: {', '.join(PICTURE_SUFFIXES)}.")


def save_picture(figure: "Figure", path: Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial)


class Faults:
    """Names each bad recording as it is met, so that the others can be finished."""

    count = 0

    def name(self, error: UserError) -> None:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        self.count += 1

    @property
    def exit_status(self) -> int:
        return min(self.count, 1)

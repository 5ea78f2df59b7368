"""A trained model with all that prediction needs, and its file."""

import io
import pickle
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.files import atomic
from asc.models.classifier import Classifier
from asc.plugins import find_kind

FORMAT = 1
PRIMITIVES = ("name", "classes", "n_features", "clip_seconds", "decision_seconds", "temperature")
BUILT_IN = {
    "nmf": "asc.models.nmf:NMFClassifier",
    "network": "asc.models.networks:Network",
    "voting_network": "asc.models.networks:VotingNetwork",
    "merged": "asc.models.networks:MergedNetwork",
    "cnn": "asc.models.cnn:CNN",
    "svm": "asc.models.bottleneck:SVMClassifier",
    "frame_mlp": "asc.models.bottleneck:FrameMLP",
}


@dataclass(frozen=True)
class TrainedModel:
    name: str  # as in `model=...`
    classifier: Classifier
    extractor: Extractor
    classes: list[str]
    n_features: int
    clip_seconds: float  # the median length of the training recordings
    decision_seconds: float | None  # set where it was scored by a vote in blocks of this length
    trained_on: frozenset[str]  # the digests of the training files' bytes and of their samples
    temperature: float = 1.0  # a clip's mean log-probabilities are divided by it

    @property
    def row_width(self) -> int:
        """The values in a row that the classifier takes: a slice among its neighbours."""
        return (2 * self.classifier.context + 1) * self.n_features


def save_models(members: Sequence[TrainedModel], path: Path) -> None:
    """One model, or the members of a fusion."""
    save_tensors({"format": FORMAT, "members": [_stored(member) for member in members]}, path)


def load_models(path: Path) -> list[TrainedModel]:
    """Open a model file or a run's folder. Nothing in the file is executed."""
    path = path / "model.pt" if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"{path} does not exist. Name a run's folder or its model.pt.")
    stored = load_tensors(path)
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise UserError(f"{path} is not a model that asc saved. Name a run's folder or its model.pt.")
    if stored["format"] > FORMAT:
        raise UserError(f"{path} has format {stored['format']}, and this asc reads up to {FORMAT}. Upgrade asc.")
    try:
        return [_restored(member) for member in stored["members"]]
    except (KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"{path} does not hold a whole model ({error}). Copy or train it again.") from error


def _stored(model: TrainedModel) -> dict[str, Any]:
    digests = bytearray.fromhex("".join(sorted(model.trained_on)))
    return {
        "kind": model.classifier.kind,
        "arguments": model.classifier.arguments,
        "weights": {name: value.cpu() for name, value in model.classifier.state_dict().items()},
        "front_end": model.extractor.describe(),
        "constants": {} if model.extractor.frame_seconds else model.extractor.front_end.constants,
        "trained_on": torch.tensor(digests, dtype=torch.uint8).view(-1, 16),
        **{key: getattr(model, key) for key in PRIMITIVES},
    }


def _restored(stored: dict[str, Any]) -> TrainedModel:
    classifier = classifier_of_kind(stored["kind"])(**stored["arguments"])
    classifier.load_state_dict(stored["weights"])
    extractor = Extractor.from_description(stored["front_end"])
    vars(extractor.front_end)["constants"] = stored["constants"]
    return TrainedModel(
        classifier=classifier.eval(),
        extractor=extractor,
        trained_on=frozenset(row.tobytes().hex() for row in stored["trained_on"].numpy()),
        **{key: stored[key] for key in PRIMITIVES},
    )


def classifier_of_kind(kind: str) -> type[Classifier]:
    return find_kind(kind, BUILT_IN, "asc.models")


def save_tensors(value: object, path: Path) -> None:
    torch.save(value, content := io.BytesIO())  # torch would turn a full disk's OSError into an internal error
    with atomic(path) as partial:
        partial.write_bytes(content.getvalue())


def load_tensors(path: Path) -> Any:
    """Read tensors and primitives only, after checking the sums that torch writes but does not verify."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UserError(f"{path} holds pickled objects, which asc never loads. Use a file that asc saved.") from error
    except (zipfile.BadZipFile, RuntimeError, EOFError) as error:
        raise UserError(f"{path} is cut off, damaged or not a model file. Copy or train it again.") from error

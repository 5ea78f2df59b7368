"""A model's file, which holds tensors and primitives only."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.files import atomic
from asc.models.classifier import Classifier
from asc.models.member import Member
from asc.models.model import Model
from asc.nn.centroids import ClassDistances
from asc.plugins import find_kind
from asc.tasks import CLASSIFY, TASKS
from asc.tasks.events import Rule

FORMAT = 4
PRIMITIVES = ("name", "classes", "n_features", "clip_seconds", "decision_seconds", "temperature", "weight", "shift")
SINCE_FORMAT_3 = ("floor", "silence_db", "farthest")
BUILT_IN = {
    "nmf": "asc.models.nmf:NMFClassifier",
    "network": "asc.models.networks:Network",
    "voting_network": "asc.models.networks:VotingNetwork",
    "merged": "asc.models.networks:MergedNetwork",
    "cnn": "asc.models.cnn:CNN",
    "cnn_ensemble": "asc.models.cnn:CNNEnsemble",
    "crnn": "asc.models.crnn:CRNN",
    "ridge": "asc.models.ridge:RidgeClassifier",
    "svm": "asc.models.bottleneck:SVMClassifier",
    "frame_mlp": "asc.models.bottleneck:FrameMLP",
}


def save_model(model: Model, path: Path) -> None:
    save_tensors({"format": FORMAT, "task": model.task.name, "members": list(map(_stored, model.members))}, path)


def load_model(path: Path) -> Model:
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
        if stored["format"] == 1:  # its temperatures hold the weights too
            stored |= {"task": CLASSIFY.name, "members": [member | {"weight": 1.0} for member in stored["members"]]}
        if stored["format"] < 3:  # it has the papers' handling of level, silence and band
            for member in stored["members"]:
                member["front_end"]["cleaning"] = member["distances"] = None
                member |= {key: getattr(Member, key) for key in SINCE_FORMAT_3}
        if stored["format"] < 4:  # it classifies
            stored["members"] = [member | {"shift": 0.0, "rules": []} for member in stored["members"]]
        return Model(list(map(_restored, stored["members"])), TASKS[stored["task"]])
    except (KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"{path} does not hold a whole model ({error}). Copy or train it again.") from error


def _stored(member: Member) -> dict[str, Any]:
    digests = bytearray.fromhex("".join(sorted(member.trained_on)))
    return {
        "kind": member.classifier.kind,
        "arguments": member.classifier.arguments,
        "weights": {name: value.cpu() for name, value in member.classifier.state_dict().items()},
        "front_end": member.extractor.describe(),
        "constants": {} if member.extractor.frame_seconds else member.extractor.front_end.constants,
        "distances": member.distances and dict(member.distances.state_dict()),
        "trained_on": torch.tensor(digests, dtype=torch.uint8).view(-1, 16),
        "rules": list(map(list, member.rules)),
        **{key: getattr(member, key) for key in PRIMITIVES + SINCE_FORMAT_3},
    }


def _restored(stored: dict[str, Any]) -> Member:
    classifier = classifier_of_kind(stored["kind"])(**stored["arguments"])
    classifier.load_state_dict(stored["weights"])
    extractor = Extractor.from_description(stored["front_end"])
    vars(extractor.front_end)["constants"] = stored["constants"]
    return Member(
        classifier=classifier,
        extractor=extractor,
        distances=stored["distances"] and ClassDistances(stored["distances"]),
        trained_on=frozenset(row.tobytes().hex() for row in stored["trained_on"].numpy()),
        rules=[Rule(*each) for each in stored["rules"]],
        **{key: stored[key] for key in PRIMITIVES + SINCE_FORMAT_3},
    )


def classifier_of_kind(kind: str) -> type[Classifier]:
    return find_kind(kind, BUILT_IN, "asc.models")


def save_tensors(value: object, path: Path) -> None:
    with atomic(path) as partial, partial.open("wb") as stream:
        try:
            torch.save(value, stream)
        except RuntimeError as error:  # torch turns a full disk's OSError into an internal error
            raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None


def load_tensors(path: Path, mapped: bool = False) -> Any:
    """Read tensors and primitives only, after checking the sums that torch writes but does not verify."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except pickle.UnpicklingError as error:
        raise UserError(f"{path} holds pickled objects, which asc never loads. Use a file that asc saved.") from error
    except (zipfile.BadZipFile, RuntimeError, EOFError) as error:
        raise UserError(f"{path} is cut off, damaged or not a model file. Copy or train it again.") from error

import os

import pytest
import torch

from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.features.mel import Mel
from asc.models.member import Member
from asc.models.model import Model
from asc.models.nmf import NMFClassifier
from asc.models.saved import FORMAT, load_model, save_model


@pytest.fixture
def path(tmp_path):
    classifier = NMFClassifier(128, 2, {"n_components": 64})
    save_model(
        Model([Member("nmf", classifier, Extractor(Mel()), ["007", "é"], 128, 5.0, None, frozenset(["ab" * 16]), 1.5)]),
        tmp_path / "model.pt",
    )
    return tmp_path / "model.pt"


def rewritten(path, change):
    stored = torch.load(path)
    change(stored)
    torch.save(stored, path)
    return path


def test_what_prediction_needs_travels_with_the_model(path):
    (model,) = load_model(path.parent).members
    assert (model.classes, model.extractor, model.temperature) == (["007", "é"], Extractor(Mel()), 1.5)
    assert model.trained_on == {"ab" * 16}


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-50], lambda data: data[:9000] + b"oops" + data[9004:]]
)
def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match="cut off, damaged"):
        load_model(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(format=FORMAT + 1), "Upgrade asc"),
        (lambda stored: stored.pop("format"), "not a model that asc saved"),
        (lambda stored: stored["members"][0].update(kind="os:system"), "not built in"),
        (lambda stored: stored["members"][0]["weights"].pop("output.bias"), "whole model"),
        (lambda stored: stored["members"][0]["front_end"].update(version=99), "version 99"),
    ],
)
def test_a_file_that_cannot_be_rebuilt_is_refused(path, change, message):
    with pytest.raises(UserError, match=message):
        load_model(rewritten(path, change))


def test_a_pickled_object_is_not_executed(path, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(UserError, match="pickled"):
        load_model(rewritten(path, lambda stored: stored.update(extra=MakesAFolder())))
    assert not (tmp_path / "made").exists()

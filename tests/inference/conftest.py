from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch

from asc.features.extractor import Extractor
from asc.features.mel import Mel
from asc.models.member import Member
from asc.models.model import Model
from asc.models.nmf import NMFClassifier
from asc.models.saved import save_model
from asc.windows import AudioBatch

PITCHES = {"=1+1": 300, "<b>mid": 900, "hi $é$": 2400}  # classes, with names that must stay text


@pytest.fixture(scope="session")
def tone():
    def make(label, seconds, rate=8000):
        pitch = PITCHES[label] if isinstance(label, str) else list(PITCHES.values())[label]
        return (0.3 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def model(tone):
    """Built by hand: an atom for each of three tones, which votes for its own class."""
    extractor = Extractor(Mel(sample_rate=8000, hop=160, n_bands=24))
    atoms = torch.stack([extractor(AudioBatch(tone(label, 2)[None, None], 8000))[0][0][0, 1] for label in PITCHES])
    classifier = NMFClassifier(24, 3, {"n_components": 3})
    classifier.nmf.dictionary.data = torch.nn.functional.normalize(atoms)
    classifier.output.weight.data = 4 * torch.eye(3) / atoms.norm(dim=1) + 0.01
    classifier.output.bias.data = torch.tensor([0.1, 0.0, -0.2])
    classifier.normaliser.mean[:] = torch.tensor([1.0, 2.0, 0.5])
    classifier.normaliser.variance[:] = torch.tensor([1.1, 0.9, 1.2])
    return Member("tones", classifier.eval(), extractor, list(PITCHES), 24, 4.0, 1.5, frozenset(), 1.3)


@pytest.fixture(scope="session")
def spectrogram_model(model):
    return replace(model, extractor=replace(model.extractor, frame_seconds=0.02))


@pytest.fixture(scope="session")
def run(model, tmp_path_factory):
    save_model(Model([model]), (folder := tmp_path_factory.mktemp("run")) / "model.pt")
    return folder


@pytest.fixture
def write(tmp_path):
    def save(name, samples, rate=8000, **options):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(path, samples, rate, **options)
        return path

    return save

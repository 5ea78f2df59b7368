"""Each kind of model learns, from data that chance and an untrained model get wrong."""

import json

import numpy as np
import pytest
import soundfile
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from asc.cli.config.hydra_app import CONF
from asc.models.saved import load_model

MODELS = sorted(path.stem for path in (CONF / "model").glob("*.yaml"))
BRIEF = ["model.n_components=16", "model.width=8", "optimiser.least_steps=60", "optimiser.most_steps=60"]
FUSION = [
    *(f"model.members.{name}.model.n_components=16" for name in ("tnmf_as", "dnn_m")),
    *("model.members.cnn.model.width=8", "trainer.max_epochs=40"),
]


@pytest.fixture(scope="module")
def chords(tmp_path_factory):
    """Synthetic: five classes of chords whose pitches and level vary, in noise as loud as they are."""
    root, rng, time = tmp_path_factory.mktemp("chords"), np.random.default_rng(0), np.arange(16000) / 16000
    for label in range(5):
        (root / str(label)).mkdir()
        for clip in range(15):
            tone = np.sin(2 * np.pi * 300 * 1.8**label * rng.uniform(0.8, 1.25, (30, 1)) * time).sum(0) / 30**0.5
            samples = rng.uniform(0.05, 0.15) * (tone + 0.7 * rng.standard_normal(len(time)))
            soundfile.write(root / f"{label}/{clip}.wav", samples, 16000)
    return f"data.root={root}"


def scores(result):
    metrics = json.loads((result.runs[0] / "metrics.json").read_text())
    return metrics["accuracy"], metrics["log_loss"]


@pytest.mark.parametrize("model", MODELS)
def test_each_model_learns(train, chords, model, tiny_encoder):
    encoder = [f"features.encoder={tiny_encoder()}"] * (model in ("pretrained", "best"))
    own = FUSION if model in ("scratch", "best") else BRIEF
    accuracy, log_loss = scores(train(chords, f"model={model}", *own, *encoder))
    assert accuracy > 0.9
    assert log_loss < np.log(5) / 2


def test_an_untrained_cnn_would_fail_that(train, chords):
    accuracy, log_loss = scores(train(chords, "model=cnn", *BRIEF, "optimiser.rate=1e-9"))
    assert (accuracy < 0.6, log_loss > np.log(5) / 2) == (True, True)


@pytest.mark.parametrize("model", ["tnmf", "tnmf_as"])
def test_the_dictionarys_steps_lower_the_loss(train, noisy, curves, model):
    common = [*noisy, f"model={model}", "model.n_components=3", "model.batch_size=16"]
    fixed, moved = (train(*common, f"model.rate={rate}", output=f"{rate}").runs[0] for rate in (0, 0.002))
    assert curves(moved)[-1]["tnmf/loss"] < 0.995 * curves(fixed)[-1]["tnmf/loss"]


class LargestAllocation(TorchDispatchMode):
    values = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **(keywords or {}))
        if isinstance(result, torch.Tensor) and result.untyped_storage().resizable():  # a mapped file's is not
            self.values = max(self.values, result.untyped_storage().nbytes() // result.element_size())
        return result


@pytest.mark.parametrize("model", ["tnmf_as", "dnn_m", "cnn"])
def test_no_stage_holds_all_slices_or_activations_and_mapping_changes_nothing(train, tmp_path, monkeypatch, model):
    rng = np.random.default_rng(0)
    for number in range(20):
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{number}.npy", rng.random((32, 1250)))
    own = ["model.width=1"] if model == "cnn" else ["features.slice_seconds=0.02", "model.n_components=32"]
    own += [f"model.{key}=[8]" for key in ("hidden", "slice_branch", "activation_branch")]
    command = [f"data.root={tmp_path / 'data'}", "data.frame_seconds=0.02", f"model={model}", *own, "force=true"]
    command += ["trainer.max_steps=3", "optimiser.batch_size=8"]
    monkeypatch.setattr("asc.training.dictionary.MOST_SLICES", 1000)
    monkeypatch.setattr("asc.features.slices.CHUNK_VALUES", 1 << 15)
    monkeypatch.setattr("asc.training.fitting.CHECKED_ROWS", 8)
    monkeypatch.setattr("asc.nn.mlp.LEAST_MASK_VALUES", 1)
    largest, weights = [], []
    for in_memory in (1 << 40, 0):
        monkeypatch.setattr("asc.features.mapped.IN_MEMORY_BYTES", in_memory)
        with LargestAllocation() as seen:
            weights.append(load_model(train(*command).runs[0]).state_dict())
        largest.append(seen.values / (20 * 32 * 1250))
    assert (largest[0], largest[1] < 0.2) == (1, True)
    torch.testing.assert_close(*weights, atol=0, rtol=0)

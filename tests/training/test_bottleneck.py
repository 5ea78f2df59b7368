from dataclasses import replace

import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_dir

from asc.cli.config.build import build, primitives, settled_features
from asc.cli.config.hydra_app import CONF
from asc.data.recording import Recording, Split
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.features.slices import Extent, Slices
from asc.models.member import Member
from asc.models.model import Model
from asc.models.saved import load_model, save_model
from asc.tasks import CLASSIFY
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.trainer.settings import TrainerSettings

SMALL = ["++model.hidden=[32,16]", "optimiser.epochs=1", "optimiser.least_steps=40", "optimiser.rate=0.01"]
WIDTHS = {"fbank": 40, "conventional": 50, "fbank_conventional": 90}


def configured(*overrides):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = primitives(compose("train", [*([] if "model=svm" in overrides else SMALL), *overrides]))
    recipe = build("model", config["model"], ["name"], optimiser=build("optimiser", config["optimiser"]))
    return recipe, Extractor(build("features", settled_features(config["features"], paper=True)))


def module_of(recordings, labels, extractor, classes="abc"):
    """A data module over (frames, features) tensors."""
    split = Split([Recording(name, None, classes[label], name) for name, label in enumerate(labels)], [])
    data = SliceDataModule(split, list(classes), extractor, None)
    data.train = Slices(
        torch.cat(recordings), [[Extent(0, len(frames) * 0.032, 1, len(frames))] for frames in recordings]
    )
    data.labels = torch.tensor(labels).repeat_interleave(data.train.counts)
    data.weights = CLASSIFY.weights(torch.tensor(labels), data.train.counts).repeat_interleave(data.train.counts)
    return data


@torch.no_grad()
def log_probabilities(classifier, slices):
    return slices.map(classifier, classifier.context).log_softmax(1)


def bumps(extractor, labels=(0, 1, 2), frames=60, seed=0):
    """Each class raises its own ten bands."""
    random = torch.Generator().manual_seed(seed)
    bands = torch.arange(WIDTHS[extractor.front_end.kind])
    recordings = [torch.randn(frames, len(bands), generator=random) + 4 * (bands // 10 == each) for each in labels]
    return module_of(recordings, list(labels), extractor)


@pytest.fixture
def job(tmp_path):
    return Job(0, TrainerSettings(), tmp_path)


@pytest.mark.parametrize(
    ("overrides", "size"),
    [
        ("model=svm", None),
        ("model=svm model.svm=exact", None),
        ("model=mlp", None),
        ("model=mlp model.paper=true", None),
        ("model=cl_bn model.bottleneck=6 model.after=[12]", 6),
        ("model=cl_bn features=conventional model.paper=true", 64),
        ("model=cl_bn features=fbank_conventional model.svm=exact", 64),
        ("model=ae_bn", 40),
    ],
)
def test_each_model_learns_and_survives_its_file(overrides, size, job, tmp_path):
    recipe, extractor = configured(*overrides.split())
    data, unseen = bumps(extractor), bumps(extractor, seed=1)
    classifier = recipe.fit(data, job).eval()
    scores = log_probabilities(classifier, unseen.train)
    assert (scores.argmax(1) == unseen.labels).float().mean() > 0.95
    np.testing.assert_allclose(scores.exp().sum(1), 1, atol=1e-5)

    save_model(
        Model([Member("", classifier, extractor, data.classes, data.n_features, 1.0, None, frozenset())]),
        tmp_path / "m",
    )
    loaded = load_model(tmp_path / "m").members[0].classifier
    assert log_probabilities(loaded, unseen.train).equal(scores)
    if size:
        assert unseen.train.map(loaded.embed, loaded.context).shape == (180, size)
    else:
        with pytest.raises(UserError, match="learns no features"):
            unseen.train.map(loaded.embed)


@pytest.mark.parametrize("paper", [False, True])
def test_the_autoencoder_rebuilds_its_input_and_ignores_labels(paper, job):
    recipe, extractor = configured("model=ae_bn", f"model.paper={paper}", "model.after=[32]")
    data = bumps(extractor)
    network = recipe.fit(data, job).network
    scaled = network.scaled(data.train.values)
    assert (network(data.train.values) - scaled).square().mean() < 0.6 * scaled.var(0).mean()
    data.labels = data.labels.flip(0)
    relabelled = recipe.fit(data, replace(job, fingerprint="other")).network
    assert relabelled.embed(data.train.values).equal(network.embed(data.train.values))


def test_joined_features_reach_the_svm_and_not_the_network(job):
    recipe, extractor = configured("model=cl_bn", "features=fbank_conventional", "model.bottleneck=4")
    torch.manual_seed(0)
    recordings = [torch.cat([torch.zeros(60, 40), torch.randn(60, 50) + 3 * label], 1) for label in range(3)]
    data = module_of(recordings, [0, 1, 2], extractor)
    model = recipe.fit(data, job)
    assert data.train.map(model.embed, 5).std(0).max() < 1e-4
    assert log_probabilities(model, data.train).argmax(1).equal(data.labels)


def test_other_svm_settings_reuse_the_network(job, monkeypatch):
    recipe, extractor = configured("model=cl_bn")
    data = bumps(extractor)
    first = log_probabilities(recipe.fit(data, job), data.train)
    monkeypatch.setattr(Job, "fit", lambda *_: pytest.fail("trained again"))
    assert log_probabilities(recipe.fit(data, job), data.train).equal(first)
    assert not log_probabilities(replace(recipe, cost=0.01).fit(data, job), data.train).equal(first)
    for changed, its_job in [
        (replace(recipe, level_db=1), job),
        (replace(recipe, target="input"), job),
        (recipe, replace(job, trainer=TrainerSettings(max_epochs=1))),
    ]:
        with pytest.raises(pytest.fail.Exception, match="trained again"):
            changed.fit(data, its_job)


@pytest.mark.parametrize("overrides", ["model=svm", "model=svm model.svm=exact", "model=cl_bn"])
def test_one_frame_a_class_and_a_class_without_any(overrides, job):
    recipe, extractor = configured(*overrides.split())
    data = bumps(extractor, labels=(0, 2), frames=1)
    model = recipe.fit(data, job)
    assert log_probabilities(model, data.train).argmax(1).tolist() == [0, 2]
    far = model(100 * torch.randn(50, data.n_features * (2 * model.context + 1)))
    assert far.isfinite().all()
    assert far.softmax(1)[:, 1].max() < 1e-6


@pytest.mark.parametrize(
    "overrides", ["model=svm", "model=svm model.svm=exact", "model=cl_bn", "model=ae_bn model.paper=true"]
)
def test_silence_alone_gives_even_odds(overrides, job):
    recipe, extractor = configured(*overrides.split())
    data = module_of([extractor.front_end(torch.zeros(8000))] * 3, [0, 1, 2], extractor)
    np.testing.assert_allclose(log_probabilities(recipe.fit(data, job), data.train).exp(), 1 / 3, atol=0.1)


def test_a_rare_class_weighs_the_same_and_odds_are_calibrated(job):
    recipe, extractor = configured("model=svm", "model.landmarks=32", "model.frames=4000")
    torch.manual_seed(0)
    data = module_of([torch.randn(20_000, 1) - 1, torch.randn(1000, 1) + 1], [0, 1], extractor, "ab")
    points = torch.tensor([[-1.0], [0.0], [1.0]])
    np.testing.assert_allclose(recipe.fit(data, job)(points).softmax(1)[:, 1], (2 * points[:, 0]).sigmoid(), atol=0.05)


@pytest.mark.parametrize(
    "override",
    ["svm=linear", "cost=0", "gamma=scale", "frames=9000000", "bottleneck=0", "after=3", "target=x", "centring=1"],
)
def test_bad_settings_are_named(override):
    with pytest.raises(UserError, match=f"model.{override}"):
        configured("model=cl_bn", f"model.{override}")

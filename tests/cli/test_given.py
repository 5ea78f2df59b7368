"""A value that the user gives is obeyed, or is named as one that cannot be."""

import csv

import numpy as np
import pytest
import torch
import yaml

from asc.evaluation.predictions import Predictions
from asc.training.supervised import Supervised

NETWORK = ["model=dnn_cqt", "model.hidden=[4]", "features=mel"]


@pytest.fixture(scope="module")
def root(tmp_path_factory, write_tones):
    """Fold 1 trains on 6 slices."""
    return f"data.root={write_tones(tmp_path_factory.mktemp('tones'), {'a': 2, 'b': 2, 'c': 2})}"


def epochs(run):
    with (run / "curves/metrics.csv").open() as stream:
        return len(list(csv.DictReader(stream)))


def config(run):
    return yaml.safe_load((run / "config.yaml").read_text())


def test_a_sweep_trains_each_number_of_epochs_and_records_it(train, root):
    runs = train("-m", root, *NETWORK, "optimiser.epochs=2,10,50").runs
    assert sorted((epochs(run), config(run)["optimiser"]["epochs"]) for run in runs) == [(2, 2), (10, 10), (50, 50)]
    assert {config(run)["optimiser"]["least_steps"] for run in runs} == {0}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", 200),
        ("optimiser.least_steps=30", 30),
        ("optimiser.most_steps=7", 7),
        ("trainer.max_steps=230", 230),
        ("trainer.max_steps=230 optimiser.epochs=3", 3),
        ("trainer.min_epochs=210", 210),
        ("trainer.min_steps=20 optimiser.least_steps=0", 20),
    ],
)
def test_the_length_of_training_is_the_given_one(train, root, arguments, expected):
    result = train(root, *NETWORK, *arguments.split())
    assert (epochs(result.runs[0]), result.err) == (expected, "")


@pytest.mark.parametrize("own", ["model.members.dnn_m.optimiser.epochs=3", "model.members.dnn_m.optimiser={epochs:3}"])
def test_a_members_epochs_are_obeyed(train, root, own):
    (run,) = train(root, "model=scratch", "~model.members.cnn", "~model.members.tnmf_as", own).runs
    assert epochs(run) == 3


def test_an_option_of_the_users_is_obeyed_and_its_bound_gives_way(train, root, tmp_path):
    (tmp_path / "conf/optimiser").mkdir(parents=True)
    (tmp_path / "conf/optimiser/own.yaml").write_text("{defaults: [adamw, _self_], epochs: 3}")
    assert epochs(train("--config-dir", str(tmp_path / "conf"), root, *NETWORK, "optimiser=own").runs[0]) == 3


def test_least_steps_lifts_a_default_most_steps(train, root):
    (run,) = train(root, *NETWORK, "optimiser=patches", "optimiser.least_steps=2500", "trainer.max_steps=1").runs
    assert config(run)["optimiser"]["most_steps"] is None


def test_a_preset_keeps_its_least_steps_until_the_user_gives_epochs(train, root):
    table = ["experiment=bottleneck_table1", "model=mlp", "data.fold=1", root]
    (preset,) = train(*table, "trainer.max_epochs=1").runs
    assert [config(preset)["optimiser"][key] for key in ("epochs", "least_steps")] == [4, 2000]
    assert epochs(train(*table, "optimiser.epochs=4", output="own").runs[0]) == 4


@pytest.mark.parametrize(
    ("arguments", "rate"),
    [("", 0.0005 / 32), ("model.rate=0.0005", 0.0005), ("model.rate=1 model.scale_rate=true", 1 / 32)],
)
def test_only_the_default_rate_is_scaled_for_a_small_dictionary(train, root, monkeypatch, arguments, rate):
    seen, usual = [], torch.optim.SGD.__init__
    monkeypatch.setattr(torch.optim.SGD, "__init__", lambda *given, lr: seen.append(lr) or usual(*given, lr))
    train(root, "model.n_components=8", "features=mel", *arguments.split())
    assert seen == [pytest.approx(rate)]


@pytest.mark.parametrize(
    ("arguments", "bfloat16"),
    [("", True), ("trainer.precision=32", False), ("trainer.precision=32-true", False), ("optimiser=adam", False)],
)
def test_a_processor_with_bfloat16_obeys_the_precision(train, root, monkeypatch, arguments, bfloat16):
    seen, usual = set(), Supervised.scores
    monkeypatch.setattr("asc.training.supervised.HAS_BFLOAT16", True)
    monkeypatch.setattr(
        Supervised, "scores", lambda *given: seen.add(torch.is_autocast_enabled("cpu")) or usual(*given)
    )
    train(root, *NETWORK, "optimiser.epochs=1", *arguments.split())
    assert seen == {bfloat16}


@pytest.mark.parametrize(
    ("settings", "swept"),
    [
        ("model=dnn_cqt trainer.max_epochs=1", "optimiser.epochs=2,3"),
        ("model=tnmf trainer.max_epochs=1 model.n_components=4", "model.epochs=2,3"),
        ("model=tnmf model.epochs=1 model.n_components=4", "optimiser.epochs=2,3"),
        ("model=nmf model.solver=exact model.n_components=4", "model.steps=2,3"),
        ("model=nmf model.n_components=4", "trainer.gradient_clip_val=2,3"),
        ("model=svm", "trainer.max_epochs=2,3"),
        ("model=svm model.svm=exact", "model.landmarks=2,3"),
        ("model=mlp trainer.max_epochs=1", "model.level_db=2,3"),
        ("model=mlp trainer.max_epochs=1 features=fbank model.context=1 model.paper=true", "model.centring=0.1,0.2"),
        ("model=dnn_cqt trainer.max_epochs=1", "trainer.limit_val_batches=2,3"),
        ("model=scratch ~model.members.cnn trainer.max_epochs=1", "model.members.dnn_m.optimiser.epochs=2,3"),
        ("model=scratch ~model.members.cnn trainer.max_epochs=1", "model.members.tnmf_as.optimiser.epochs=2,3"),
    ],
)
def test_a_sweep_over_a_key_without_effect_is_the_plain_run_and_says_so(train, root, settings, swept):
    plain = train(root, *settings.split())
    result = train("-m", root, *settings.split(), swept)
    assert (result.status, result.runs, plain.err) == (0, plain.runs, "")
    (line,) = result.err.splitlines()
    assert swept.partition("=")[0] in line


def test_a_key_that_only_some_models_use_is_named_once_for_each_other(train, root):
    result = train("-m", root, "model=svm,dnn_cqt", "optimiser.epochs=1", "seed=0,1")
    assert result.err == "svm has no optimiser.epochs: ignored.\n"


def test_spectrograms_ignore_the_keys_for_audio_only(train, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(4):
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{number}.npy", rng.random((6, 20)))
    settings = [f"data.root={tmp_path / 'data'}", "data.frame_seconds=0.1", *NETWORK, "optimiser.epochs=1"]
    result = train("-m", *settings, "features.n_bands=8,16", "features.compression=sqrt,log")
    assert "features.n_bands, as a .npy" in result.err
    first, second = (Predictions.load(run / "predictions.csv").log_probabilities for run in result.runs)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ("model=svm model.frames=10", "model.frames cannot be met: the SVM takes 150"),
        ("model=svm model.frames=40000", "model.frames cannot be met"),
        ("model=svm model.landmarks=512", "model.landmarks cannot be met"),
        ("model=dnn_cqt optimiser.epochs=1 optimiser.least_steps=3", "make it 3"),
        ("model=dnn_cqt optimiser.batch_size=1 optimiser.most_steps=2", "trainer.max_steps"),
        ("model=dnn_cqt optimiser.batch_size=64 optimiser.epochs=1", "only 6 training slices"),
        ("model=dnn_cqt model.hidden=[4] trainer.precision=16-mixed optimiser.epochs=1", "bf16-mixed"),
        ("model=svm hydra/launcher=joblib", "add -m"),
    ],
)
def test_a_value_that_cannot_be_met_is_named(train, root, arguments, note):
    result = train(root, *arguments.split())
    assert (result.status, result.err.count(note), result.err.count("\n")) == (0, 1, 1)


def test_a_members_group_is_chosen_as_the_message_says(train, root):
    best = [root, "model=scratch", "~model.members.cnn", "~model.members.dnn_m", "trainer.max_epochs=1"]
    advice = train(*best, "model.members.tnmf_as.features=mel").err.split()[-1]
    assert config(train(*best, advice).runs[0])["model"]["members"]["tnmf_as"]["features"]["n_bands"] == 128

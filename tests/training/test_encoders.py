"""Models on a pretrained encoder, or on embeddings, as users train and use them. The sounds are synthetic."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from sklearn.linear_model import Ridge

import asc
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs.naming import name_systems
from asc.evaluation.runs.stored import find_runs
from asc.models.saved import load_model

ROOT = Path(__file__).parents[2]
QUICK = ["trainer.max_epochs=2", "model.members.cnn.model.width=2"]
QUICK += [f"model.members.{name}.model.n_components=4" for name in ("tnmf_as", "dnn_m")]


@pytest.fixture
def tones(write_tones, tmp_path):
    return f"data.root={write_tones(tmp_path / 'tones', {'a': 5, 'b': 5, 'c': 5})}"


def stored(run, name):
    return json.loads((run / f"{name}.json").read_bytes())


def offline(tmp_path, code):
    """Runs Python without Hugging Face and without its cache."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty"), "PYTHONPATH": str(ROOT)}
    environment.pop("HF_HUB_CACHE", None)
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, cwd=tmp_path)


def test_a_model_predicts_its_test_scores_offline_after_its_encoder_is_gone(train, tones, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder("ast"), tmp_path / "mein Gerät (1)")
    (run,) = train(tones, "model=pretrained", f"features.encoder={folder}").runs
    assert stored(run, "run")["encoders"] == {str(folder): load_model(run).members[0].extractor.front_end.revision}
    shutil.rmtree(folder)
    expected = Predictions.load(run / "predictions.csv")
    found = f"asc.load({str(run)!r}).predict({'tones/' + expected.ids[0]!r}).log_probabilities"
    done = offline(tmp_path, f"import asc; print({found}.tolist())")
    assert (json.loads(done.stdout), done.stderr) == (pytest.approx(expected.log_probabilities[0], abs=1e-2), "")


def test_without_a_network_one_message_names_scratch_which_needs_neither_it_nor_transformers(tones, tmp_path):
    common = [tones, "cache_dir=cache"]
    done = offline(
        tmp_path,
        f"""
import sys
from asc.cli.main import main
print(main(["train", "experiment=best", *{common}]), file=sys.stderr)
assert main(["train", "model=scratch", "output_dir=scratch", *{common + QUICK}]) == 0
assert main(["predict", "scratch", "tones"]) == 0
assert not any(name.startswith("transformers") for name in sys.modules)
""",
    )
    assert done.returncode == 0, done.stderr
    message, status = done.stderr.splitlines()
    assert (status, "model=scratch" in message) == ("1", True)


def test_best_leaves_its_encoder_out_on_spectrograms_and_is_then_scratch(train, noisy):
    best, scratch = (train(*noisy, f"model={name}", *QUICK, output=name) for name in ("best", "scratch"))
    assert best.err == "The member pretrained is left out: a pretrained encoder cannot hear spectrograms.\n"
    assert stored(best.runs[0], "run")["left_out"] == ["pretrained"]
    assert len({(each.runs[0] / "predictions.csv").read_text() for each in (best, scratch)}) == 1
    assert "features=embeddings" in train(*noisy, "model=pretrained").err


def whistles(root, rate, pitches):
    rng, time = np.random.default_rng(0), np.arange(rate // 2) / rate
    for pitch in pitches:
        (root / str(pitch)).mkdir(parents=True)
        for clip in range(5):
            samples = 0.3 * np.sin(2 * np.pi * pitch * time) + 0.01 * rng.standard_normal(len(time))
            soundfile.write(root / f"{pitch}/{clip}.wav", samples, rate)
    return f"data.root={root}"


def test_best_leaves_its_encoder_out_on_ultrasound(train, tmp_path):
    result = train(whistles(tmp_path / "bats", 192_000, [45_000, 55_000]), "model=best", *QUICK)
    assert "cannot hear ultrasound" in result.err
    assert [each.name for each in load_model(*result.runs).members] == ["tnmf_as", "dnn_m", "cnn"]


def test_a_wide_band_is_no_ultrasound(train, tiny_encoder, tmp_path):
    root = whistles(tmp_path / "tones", 44_100, [1000, 2000])
    (run,) = train(root, "model=best", "band=22050", f"features.encoder={tiny_encoder()}", *QUICK).runs
    assert [each.extractor.slowdown for each in load_model(run).members] == [1] * 4


def test_one_sweep_holds_fusions_with_and_without_an_encoder(train, tones, tiny_encoder):
    own = [f"features.encoder={tiny_encoder()}", "features.compression=log"]
    result = train("-m", tones, "model=scratch,best", *own, *QUICK)
    assert [len(load_model(run).members) for run in result.runs] == [4, 3]
    assert "best has no features.compression: ignored" in result.err


def test_a_report_keeps_apart_what_one_folder_held_at_different_times(train, tones, tiny_encoder, tmp_path):
    for fold, family in enumerate(["whisper", "ast"], 1):
        shutil.copytree(tiny_encoder(family), tmp_path / "encoder", dirs_exist_ok=True)
        train(tones, "model=pretrained", f"features.encoder={tmp_path / 'encoder'}", f"data.fold={fold}")
    runs, _ = find_runs(tmp_path / "runs")
    assert len({name for name, _ in name_systems([run.settings for run in runs])}) == 2


def test_an_encoder_hears_high_sounds_slowed_down_and_the_fusion_still_embeds(train, tiny_encoder, tmp_path):
    root = whistles(tmp_path / "birds", 44_100, [10_000, 13_000])
    (run,) = train(root, "model=best", f"model.members.pretrained.features.encoder={tiny_encoder()}", *QUICK).runs
    assert Predictions.load(run / "members/pretrained.csv").correct.all()
    predictor = asc.load(run)
    assert predictor.embed(tmp_path / "birds/10000/0.wav").values.shape == (1, len(predictor.columns))


def test_beside_an_encoder_the_others_train_briefly_on_little_data_unless_told_otherwise(train, tones, tiny_encoder):
    own = ["model.members.cnn.model.width=2", "model.members.cnn.optimiser.epochs=3", "features.layers=1"]
    result = train(
        tones, "model=best", f"features.encoder={tiny_encoder()}", "model.members.dnn_m.model.n_components=80", *own
    )
    tnmf_as, dnn_m, _, pretrained = load_model(*result.runs).members
    assert [len(each.classifier.dictionary_atoms()) for each in (tnmf_as, dnn_m)] == [64, 80]
    assert (pretrained.extractor.front_end.layers, result.err) == (1, "")
    rows = (result.runs[0] / "curves/metrics.csv").read_text().splitlines()
    column = rows[0].split(",").index("cnn network/loss")
    assert sum(bool(row.split(",")[column]) for row in rows[1:]) == 3


@pytest.mark.parametrize("model", ["dnn_cqt", "svm", "cl_bn", "ae_bn", "mlp", "dnn_m features.nonnegative=true"])
def test_the_papers_models_take_an_encoders_features(train, tones, tiny_encoder, model):
    own = [*f"model={model}".split(), "model.n_components=8", "trainer.max_epochs=30"]
    (run,) = train(tones, "features=pretrained", f"features.encoder={tiny_encoder('whisper')}", *own).runs
    assert stored(run, "metrics")["accuracy"] == 1


def embeddings(root, shape, count=10):
    """Three classes, of which one has only negative values."""
    rng = np.random.default_rng(0)
    for label, centre in zip("abc", [-6 + rng.random(12), *rng.standard_normal((2, 12))], strict=True):
        (root / label).mkdir(parents=True)
        for clip in range(count):
            np.save(root / label / f"{clip}.npy", (centre + 0.3 * rng.standard_normal(shape[::-1])).T)
    return [f"data.root={root}", "data.frame_seconds=0.5"]


@pytest.mark.parametrize("model", ["pretrained", "svm", "tnmf_as features.nonnegative=true model.n_components=8"])
@pytest.mark.parametrize("shape", [(12,), (12, 6)])
def test_signed_embeddings_train_and_predict(train, tmp_path, model, shape):
    data = embeddings(tmp_path / "data", shape)
    (run,) = train(*data, "features=embeddings", *f"model={model}".split(), "data.fold=all").runs
    predictor, path = asc.load(run), tmp_path / "data/a/0.npy"
    assert [each.nearest for each in predictor.predict([path, np.load(path)])] == ["a", "a"]
    assert predictor.predict(path).label != "silence"
    assert [each.label for each in predictor.segment(path, closed=True)] == ["a"]


@pytest.mark.parametrize(
    ("own", "remedy"), [("model=dnn_cqt", "features=embeddings"), ("features=embeddings", "features.nonnegative=true")]
)
def test_what_takes_no_signed_values_names_the_remedy(train, tmp_path, own, remedy):
    result = train(*embeddings(tmp_path / "data", (12, 6)), own)
    assert (result.status, remedy in result.err) == (1, True)


def test_the_head_is_ridge_regression_on_the_clips_means_with_a_penalty_on_their_slices(train, tmp_path):
    data = embeddings(tmp_path / "data", (12, 4))
    (run,) = train(*data, "model=pretrained", "features=embeddings", "data.fold=all", "calibrate=false").runs
    clips = np.array([np.load(path).T for path in sorted(tmp_path.glob("data/*/*.npy"))])
    means = clips.mean(1)
    scale = np.sqrt(means.var(0) + 0.1 * means.var(0).mean())
    rows = np.concatenate([means - means.mean(0), (clips - means[:, None]).reshape(-1, 12)]) / scale
    targets = np.concatenate([np.eye(3).repeat(10, axis=0), np.full((120, 3), 1 / 3)])
    expected = Ridge(0.1 * 12).fit(rows, targets, [1] * 30 + [0.5 / 4] * 120).predict(rows[:30])
    found = load_model(run).members[0].classifier(torch.tensor(means).float()).detach().numpy()
    assert found / found.std() == pytest.approx(expected / expected.std(), abs=1e-3)


def test_the_head_is_unsure_of_labels_that_it_can_only_memorise(train, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(100):
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{number}.npy", rng.standard_normal(300))
    data = [f"data.root={tmp_path / 'data'}", "data.frame_seconds=0.5"]
    (run,) = train(*data, "model=pretrained", "features=embeddings").runs
    assert stored(run, "metrics")["log_loss"] < 0.8


@pytest.mark.parametrize(("own", "count"), [([], 1), (["model.members.cnn.model.networks=2"], 2)])
def test_little_data_gets_one_cnn_unless_more_are_asked_for(train, noisy, own, count):
    (run,) = train(*noisy, "model=scratch", *QUICK, *own).runs
    classifier, rows = load_model(run).members[2].classifier, torch.randn(3, 5 * 25 * 12)
    networks = getattr(classifier, "networks", [classifier])
    scores = torch.stack([each(rows) for each in networks])
    assert len(scores.unique(dim=0)) == count
    assert torch.allclose(classifier(rows), scores.mean(0))

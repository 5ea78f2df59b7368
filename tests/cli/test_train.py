import csv
import json
import shutil

import numpy as np
import pytest
import soundfile
import torch
import yaml

import asc
from asc.cli.config.hydra_app import CONF
from asc.evaluation.predictions import Predictions
from asc.models.saved import load_model

MODELS = sorted(path.stem for path in (CONF / "model").glob("*.yaml"))
SMALL = ["model.n_components=8", "trainer.max_epochs=2"]


@pytest.fixture(scope="module")
def tones(tmp_path_factory, write_tones):
    return write_tones(tmp_path_factory.mktemp("tones"), {"low": 5, "middle": 5, "high": 5}, channels=2)


def scores(run):
    return Predictions.load(run / "predictions.csv").log_probabilities


def weights(run):
    return load_model(run).members[0].classifier.state_dict()


def test_a_run_writes_its_folder_and_a_quiet_summary(train, tones, recwarn):
    result = train(f"data.root={tones}", "model.n_components=16")
    (run,) = result.runs
    metrics = json.loads((run / "metrics.json").read_text())
    assert (result.status, result.err, list(recwarn)) == (0, "", [])
    assert (metrics["accuracy"], metrics["macro_accuracy"], metrics["n_test"]) == (1, 1, 3)
    assert list(metrics["seconds"]) == ["survey", "features", "nmf", "tnmf", "scoring"]
    assert yaml.safe_load((run / "config.yaml").read_text())["model"]["n_components"] == 16
    assert (run / "predictions.csv").read_text().startswith("id,label,predicted,high,low,middle\n")
    assert (run / "confusion.png").read_bytes().startswith(b"\x89PNG")
    assert "tnmf/loss" in (run / "curves/metrics.csv").read_text()
    assert "100.0% of 3 test clips" in result.out
    assert "synthetic" not in result.out


@pytest.mark.parametrize(
    "settings",
    [
        *([f"model={model}", "data.channels=stereo"] for model in MODELS),
        ["model.solver=exact"],
        ["model.divergence=kl"],
        ["features=modulation"],
        ["features=mel", "calibrate=true"],
        ["model=dnn_m", "model.joint=true", "optimiser=sgd"],
        ["model=scratch", "~model.members.cnn"],
        ["model=cnn", "features.frames=1", "optimiser.batch_size=3"],
        ["model=dnn_cqt", "trainer.precision=bf16-mixed", "trainer.gradient_clip_val=1"],
    ],
    ids=" ".join,
)
def test_every_saved_model_predicts_what_its_run_scored(train, tones, settings):
    (run,) = train(f"data.root={tones}", *SMALL, *settings).runs
    stored = Predictions.load(run / "predictions.csv")
    predicted = asc.load(run).predict([tones / name for name in stored.ids])
    assert [each.label for each in predicted] == stored.predicted
    # Rounding depends on the batch. Some modulation features of steady tones hardly vary, so scaling magnifies it.
    tolerance = 0.02 if "model=scratch" in settings else 1e-3
    np.testing.assert_allclose([each.log_probabilities for each in predicted], stored.log_probabilities, 0, tolerance)


@pytest.mark.parametrize("model", ["tnmf_as", "dnn_m"])
def test_one_seed_gives_one_result(train, tones, tmp_path, model):
    command = [f"model={model}", f"data.root={tones}", *SMALL]
    (first,) = train(*command).runs
    (with_cached_stages,) = train(*command, output="again").runs
    shutil.rmtree(tmp_path / "cache")
    (from_nothing,) = train(*command, output="anew").runs
    (other_seed,) = train(*command, "seed=1", output="other").runs
    assert np.array_equal(scores(first), scores(with_cached_stages))
    assert np.array_equal(scores(first), scores(from_nothing))
    assert not np.array_equal(scores(first), scores(other_seed))


def test_nothing_is_fitted_on_the_test_fold(train, tones, tmp_path):
    clips = sorted(tones.glob("*/*.wav"))
    for name, labels in {"true": ["high", "low", "middle"], "shuffled": ["low", "middle", "high"]}.items():
        rows = [[clip, clip.parent.name, "train"] for clip in clips if clip.stem != "0-0"]
        rows += [[clip, label, "test"] for clip, label in zip(clips[::5], labels, strict=True)]
        with (tmp_path / f"{name}.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows([["path", "label", "split"], *rows[: None if name == "true" else -1]])
    true, shuffled = (
        train(f"data.root={tmp_path / name}.csv", *SMALL, "calibrate=true", "force=true", output=name).runs[0]
        for name in ("true", "shuffled")
    )
    torch.testing.assert_close(weights(true), weights(shuffled), atol=0, rtol=0)
    assert load_model(true).members[0].temperature == load_model(shuffled).members[0].temperature


def test_random_labels_score_at_chance(train, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(40):  # each file is easy to recognise, and says nothing of its label
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{number}.npy", rng.random((30, 1)) * (1 + 0.05 * rng.random((30, 20))))
    runs = train(
        "-m", f"data.root={tmp_path / 'data'}", "data.frame_seconds=0.5", "data.fold=1,2,3,4,5", "model=nmf"
    ).runs
    assert len(runs) == 5
    assert np.mean([json.loads((run / "metrics.json").read_text())["accuracy"] for run in runs]) < 0.75


@pytest.mark.parametrize("model", ["tnmf_as", "dnn_cqt"])
def test_rare_classes_and_short_recordings_are_learned(train, tmp_path, model):
    """`common` has 20 times the files of `rare`, and one of them is 40 minutes of the rare class's sound."""
    rng = np.random.default_rng(0)

    def save(name, loud_band, seconds):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / name, rng.random((4, 2 * seconds)) + 2 * np.eye(4)[:, [loud_band]])

    for number in range(40):
        save(f"common/{number}.npy", 0, 2)
    save("common/long.npy", 1, 2400)
    for number in range(2):
        save(f"rare/{number}.npy", 1, 2)
    root = tmp_path / "data"
    (run,) = train(f"model={model}", f"data.root={root}", "data.frame_seconds=0.5", "data.fold=all", *SMALL).runs
    assert [each.label for each in asc.load(run).predict([root / "common/0.npy", root / "rare/0.npy"])] == [
        "common",
        "rare",
    ]
    assert not (run / "metrics.json").exists()


def test_one_file_a_class_trains_on_everything_or_says_what_is_missing(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "data", {"a": 1, "b": 1}, seconds=0.01)
    assert "data.fold=all" in train(f"data.root={root}").err
    (run,) = train(f"data.root={root}", "data.fold=all").runs  # two slices, 512 atoms
    assert asc.load(run).predict(root / "b/0-0.wav").label == "b"


def test_one_class_is_refused(train, write_tones, tmp_path):
    assert "at least two classes" in train(f"data.root={write_tones(tmp_path / 'data', {'a': 5})}").err


def test_silence_trains_to_finite_scores(train, tones, tmp_path):
    root = shutil.copytree(tones, tmp_path / "data")
    (root / "nothing").mkdir()
    for number in range(5):
        soundfile.write(root / f"nothing/{number}.wav", np.zeros(16000 + number), 16000)
    for run in train("-m", "model=tnmf_as,dnn_m", "model.solver=unrolled,exact", f"data.root={root}", *SMALL).runs:
        assert np.isfinite(scores(run)).all()


def test_stereo_on_mono_files_is_the_mono_result(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "data", {"a": 5, "b": 5})
    mono = train(f"data.root={root}", *SMALL)
    stereo = train("-m", f"data.root={root}", *SMALL, "data.channels=stereo", "seed=0,1", output="stereo")
    assert np.array_equal(scores(mono.runs[0]), scores(stereo.runs[0]))
    assert [(each.out + each.err).count("Every recording is mono") for each in (mono, stereo)] == [0, 1]


def test_paths_work_as_typed(train, tones, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    name = "café (take=2) [x] ~it's ${a}"
    shutil.copytree(tones, tmp_path / name)
    assert len(train(f"data.root=~/{name}", *SMALL, output=name + " out").runs) == 1


def test_a_comma_in_a_path_gets_the_quoting_that_works(train, tones, tmp_path):
    root = shutil.copytree(tones, tmp_path / "a,b")
    advice = train(f"data.root={root}").err.split('"')[1]
    assert len(train(advice, *SMALL).runs) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.fold=6", "1, 2, 3, 4, 5, all"),
        ("data.fold=1.0", "1, 2, 3, 4, 5, all"),
        ("logger=null", "Leave it out"),
        ("output_dir=null", "Leave it out"),
        ("~model", "would remove"),
        ("~trainer.devices", "would remove"),
        ("model=scratch model.members.cnn=null", "needs a plain name, a model and features"),
        ("model=scratch ~model.members.cnn ~model.members.dnn_m ~model.members.tnmf_as", "at least one"),
        ("model=cnn features.frames=1 optimiser.batch_size=1", "optimiser.batch_size to 3"),
        ("features.normalise=flase", "True, False"),
        ("experiment=best,table1", "once for each value"),
        ("model.n_components=0", "from 1 to 8192"),
        ("model.n_components=many", "whole number"),
        ("+data.flod=1", "Did you mean data.fold?"),
        ("data.flod=1", "data.flod"),
        ("model.n_component=8", "Did you mean model.n_components?"),
        ("+sede=1", "Did you mean seed?"),
        ("model=tmnf", "tnmf_as"),
        ("model.solver=best", "unrolled, exact"),
        ("model.solver=exact model.divergence=kl", "Euclidean"),
        ("features=fbank", "nonnegative"),
        ("model=cnn features=cqt", "features=patches"),
        ("data.channels=quad", "mono, stereo"),
        ("data.frame_seconds=0.02", "only .npy"),
        ("data.fold=1,2", "add -m"),
        ("trainer.devices=0", "from 1 to 256"),
        ("trainer.max_epoch=2", "max_epochs"),
        ("experiment=table9", "table1"),
    ],
)
def test_a_mistake_gets_one_message(train, tones, arguments, message):
    result = train(f"data.root={tones}", *arguments.split())
    assert (result.status, result.runs) == (1, [])
    assert result.err.startswith("Error: ")
    assert message in result.err


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ("optimiser.epochs=3", "tnmf_as has no optimiser.epochs: ignored."),
        ("-m model=scratch features=mel seed=0,1", "scratch has no model.n_components or features: ignored."),
    ],
)
def test_a_setting_without_effect_is_named_once(train, tones, arguments, note):
    result = train(f"data.root={tones}", *SMALL, *arguments.split())
    assert (result.status, result.err.count(note)) == (0, 1)


def test_a_class_absent_from_training_keeps_its_column_and_is_named(train, tones, tmp_path):
    clips = sorted(tones.glob("*/*.wav"))
    sides = ["test" if clip.stem == "0-0" or clip.parent.name == "high" else "train" for clip in clips]
    rows = [f"{clip},{clip.parent.name},{side}" for clip, side in zip(clips, sides, strict=True)]
    (tmp_path / "meta.csv").write_text("\n".join(["path,label,split", *rows]))
    result = train(f"data.root={tmp_path / 'meta.csv'}", *SMALL)
    assert result.err == "Fold 1 tests classes that it never trains on: high.\n"
    per_class = json.loads((result.runs[0] / "metrics.json").read_text())["per_class"]
    assert per_class == {"high": 0, "low": 1, "middle": 1}


def test_after_retraining_on_more_recordings_only_the_new_model_is_used(train, write_tones, tmp_path):
    settings = [f"data.root={tmp_path / 'own'}", "data.fold=all", "calibrate=false", *SMALL]
    write_tones(tmp_path / "own", {"a": 2, "b": 2})
    (old,) = train(*settings).runs
    write_tones(tmp_path / "own", {"c": 2}, seed=1)
    assert "tnmf_as-latest.pt" in train(*settings).out
    for path in (tmp_path / "runs", tmp_path / "runs/tnmf_as-latest.pt"):
        assert asc.load(path).classes == ["a", "b", "c"]
    assert asc.load(old).classes == ["a", "b"]


@pytest.mark.parametrize(("argument", "message"), [("birds", "data.root=FOLDER"), ("data=base", "names no dataset")])
def test_a_newcomers_guess_gets_a_message(train, argument, message):
    result = train(argument)
    assert (result.status, message in result.err) == (1, True)


@pytest.mark.parametrize("key", ["cache_dir", "output_dir"])
def test_a_folder_that_cannot_be_written_is_named_by_its_key(train, tmp_path, monkeypatch, key):
    (locked := tmp_path / "locked").mkdir()
    monkeypatch.setattr("os.access", lambda path, *_, **__: path != locked)  # permissions do not stop root
    result = train(f"{key}={locked}/new")
    assert (result.status, f"{key}=FOLDER" in result.err) == (1, True)


def test_without_a_home_folder_no_folder_named_tilde_is_made(train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.path.expanduser", str)
    assert "ASC_CACHE_DIR" in train("cache_dir=~/.cache/asc").err
    assert not (tmp_path / "~").exists()

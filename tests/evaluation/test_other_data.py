import json
import shutil

import numpy as np
import pytest
import soundfile

from asc.cli.main import main
from asc.data.layouts import read_dataset
from asc.data.recording import Dataset, Split
from asc.evaluation.predictions import Predictions

PITCHES = {"high": 3000, "low": 200}


def write_tones(folder, seed):
    noise = np.random.default_rng(seed)
    for label, pitch in PITCHES.items():
        (folder / label).mkdir(parents=True)
        for clip in range(5):
            tone = 0.5 * np.sin(2 * np.pi * pitch * np.arange(8000) / 8000) + 0.01 * noise.normal(size=8000)
            soundfile.write(folder / label / f"{clip}.wav", tone, 8000)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("trained")
    data = [f"data.root={write_tones(home / 'tones', 0)}", f"cache_dir={home / 'cache'}"]
    model = ["model=nmf", "features=mel", "model.n_components=4", "data.fold=1,2"]
    assert main(["train", "-m", *model, *data, f"output_dir={home / 'runs'}"]) == 0
    return home


@pytest.fixture
def cache(trained, tmp_path):
    """Puts the trained runs where the command looks for them."""
    shutil.copytree(trained / "runs", tmp_path / "runs")
    return f"cache_dir={trained / 'cache'}"


def score_on(tmp_path, *arguments):
    assert main(["evaluate", f"runs={tmp_path}", *arguments]) == 0
    (path,) = tmp_path.glob("report/on-*/report.json")
    return path.parent, {system["name"]: system for system in json.loads(path.read_bytes())["systems"]}


def test_new_data_is_scored_and_earlier_files_stay(cache, evaluate, tmp_path):
    evaluate()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    folder, systems = score_on(tmp_path, f"data.root={write_tones(tmp_path / 'new tones=1', 1)}", cache)
    assert {name: (each["accuracy"], each["n_runs"]) for name, each in systems.items()} == {
        "nmf": (1, 2),
        "nmf fusion": (1, 2),
    }
    assert [len(Predictions.load(folder / path).ids) for path in systems["nmf"]["predictions"]] == [10, 10]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_models_own_test_side_gives_its_own_predictions(cache, trained, tmp_path):
    shutil.rmtree(next(tmp_path.glob("runs/*fold2*")))
    folder, systems = score_on(tmp_path, f"data.root={trained / 'tones'}", "data.fold=1", cache)
    own = Predictions.load(next(tmp_path.glob("runs/*/predictions.csv"))).by_name()
    again = Predictions.load(folder / systems["nmf"]["predictions"][0])
    assert again.ids == own.ids
    np.testing.assert_allclose(again.log_probabilities, own.log_probabilities, atol=1e-4)


def test_training_clips_are_refused_under_any_name(cache, trained, refusal, tmp_path):
    new = write_tones(tmp_path / "new", 1)
    shutil.copy(trained / "tones/low/0.wav", new / "low/renamed.wav")
    message = refusal(f"data.root={new}", cache)
    assert "trained on 1 of these files" in message
    assert "renamed.wav" in message
    assert not (tmp_path / "report").exists()


def test_a_lossless_copy_of_a_training_clip_is_refused(cache, trained, refusal, tmp_path):
    new = write_tones(tmp_path / "new", 1)
    soundfile.write(new / "low/copy.flac", *soundfile.read(trained / "tones/low/0.wav", dtype="int16"))
    message = refusal(f"data.root={new}", cache)
    assert "trained on 1 of these files" in message
    assert "copy.flac" in message


def test_unknown_labels_and_other_channels_are_refused(cache, refusal, tmp_path):
    new = write_tones(tmp_path / "new", 1)
    assert "data.channels=mono" in refusal(f"data.root={new}", "data.channels=stereo", cache)
    (new / "low").rename(new / "bass")
    assert refusal(f"data.root={new}", cache).endswith("Unknown:\n  bass\n")


@pytest.mark.parametrize("kind", ["mixed", "shared"])
def test_a_dataset_with_a_test_set_of_its_own_is_scored_on_that(cache, trained, tmp_path, monkeypatch, kind):
    old = read_dataset(trained / "tones").recordings
    new = read_dataset(write_tones(tmp_path / "new", 1)).recordings
    folds = {1: Split(old, new[:7]), 2: Split(old, new[7:] if kind == "mixed" else new[:7])}
    dataset = Dataset(old if kind == "mixed" else [*old, *new], folds)
    monkeypatch.setattr("asc.cli.evaluate.open_dataset", lambda *_: dataset)
    folder, systems = score_on(tmp_path, "data=demo", cache)
    assert Predictions.load(folder / systems["nmf"]["predictions"][0]).ids == [each.id for each in new[:7]]


def test_an_unlabelled_set_gets_a_submission(cache, tmp_path):
    root = tmp_path / "challenge"
    names = sorted(str(path.relative_to(root)) for path in write_tones(root / "audio", 1).rglob("*.wav"))
    (root / "evaluation_setup").mkdir()
    (root / "evaluation_setup/test.txt").write_text("\n".join(names))
    folder, systems = score_on(tmp_path, f"data.root={root}", cache)
    assert systems["nmf"]["accuracy"] is None
    submission = (folder / systems["nmf fusion"]["submissions"][0]).read_text()
    assert submission.splitlines() == [f"{name}\t{name.split('/')[1]}" for name in names]

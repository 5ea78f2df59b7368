"""`silence` and `unknown`, on synthetic sound."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asc
from asc.cli.main import main
from asc.data.labels.reading import read_label_file

RATE = 16_000
STORED = sorted((Path(__file__).parents[1] / "stored/format1").glob("*/"))


def one_bit(seconds):
    return np.random.default_rng(0).choice([-1, 1], seconds * RATE) / 32768


def stranger(seconds):
    return 0.3 * np.sign(np.sin(np.arange(seconds * RATE) * 0.047))


def finished(root, *settings):
    folders = [f"output_dir={root.parent / 'runs'}", f"cache_dir={root.parent / 'cache'}"]
    assert main(["train", f"data.root={root}", "data.fold=all", "model.n_components=8", *folders, *settings]) == 0
    return root.parent / "runs/tnmf_as-latest.pt"


@pytest.fixture(scope="module")
def tones(write_tones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    model = finished(write_tones(folder / "tones", {"a": 20, "b": 20, "c": 20}))
    return model, write_tones(folder / "new", {"a": 20, "b": 20}, seed=1)


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.name.partition("-")[0])
def test_a_stored_model_gains_silence_and_nothing_else(run):
    predictor = asc.load(run)
    for samples in (np.zeros(RATE), one_bit(1), one_bit(1) + 0.2):
        found, closed = (predictor.predict(samples, RATE, closed=closed) for closed in (False, True))
        assert (found.label, found.probability, closed.label) == ("silence", 1, found.nearest)
        assert found.probabilities == closed.probabilities and set(found.probabilities) == {"low", "high"}
    assert predictor.predict(stranger(1), RATE).label in predictor.classes


def test_a_finished_model_keeps_its_classes_and_refuses_the_rest(tones):
    predictor = asc.load(tones[0])
    assert np.mean([each.label == each.path.parent.name for each in predictor.predict(tones[1])]) >= 0.85
    for samples in (stranger(1), stranger(70), 0.1 * np.random.default_rng(0).standard_normal(RATE)):
        found = predictor.predict(samples, RATE)
        assert (found.label, found.probability) == ("unknown", found.probabilities[found.nearest])
        assert predictor.predict(samples, RATE, closed=True).label == found.nearest


def test_a_click_in_silence_is_silence(tones):
    for samples in (np.zeros(RATE), one_bit(1)):
        samples[5000:5040] = np.hanning(40)
        assert asc.load(tones[0]).predict(samples, RATE).label == "silence"


def test_only_a_block_without_sound_is_silence(train, tones):
    (run,) = train(f"data.root={tones[1]}", "model.n_components=8", "data.decision_seconds=1").runs
    a, b = (soundfile.read(tones[1] / label / "1-0.wav")[0] for label in "ab")
    found = asc.load(run).predict_each(np.concatenate([a, b / 200, one_bit(1)]), RATE, blocks=True)
    assert [each.label == "silence" for each in found] == [False, False, True]


def test_a_numbered_fold_stays_closed(train, tones):
    (run,) = train(f"data.root={tones[1]}", "model.n_components=8", "calibrate=true").runs
    assert asc.load(run).predict(stranger(1), RATE).label in "ab"


def test_the_commands_show_the_nearest_class(tones, tmp_path, capsys):
    for name, samples in [("odd", stranger(1)), ("zero", np.zeros(RATE))]:
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)

    def rows(*options):
        assert main(["predict", str(tones[0]), str(tmp_path), "--format=csv", *options]) == 0
        return list(csv.DictReader(capsys.readouterr().out.splitlines()))

    found, closed = rows(), rows("--closed")
    assert [row["label"] for row in found] == ["unknown", "silence"]
    assert [row["nearest"] for row in found] == [row["label"] for row in closed]
    assert list(closed[0]) == ["path", "label", "probability"]
    assert [row["label"] for row in rows("--top=2")][:2] == ["unknown", found[0]["nearest"]]
    assert main(["predict", str(tones[0]), str(tmp_path / "odd.wav")]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[1::2][:2] == ["unknown", found[0]["nearest"]]


def test_a_timeline_has_both_answers_and_trains_without_them(tones, tmp_path):
    a, b = (np.concatenate([soundfile.read(tones[1] / label / f"1-{n}.wav")[0] for n in range(6)]) for label in "ab")
    soundfile.write(path := tmp_path / "long.wav", np.concatenate([a, stranger(6), b, one_bit(6) + 0.1]), RATE)
    predictor = asc.load(tones[0])
    found = predictor.segment(path)
    assert [each.label for each in found] == ["a", "unknown", "b", "silence"]
    assert [each.onset for each in found] == pytest.approx([0, 6, 12, 18], abs=1.1)
    assert found[1].nearest in predictor.classes and len(found[1]) == 4
    assert {each.label for each in predictor.segment(path, closed=True)} <= set(predictor.classes)
    assert main(["segment", str(tones[0]), str(path), "-o", str(tmp_path / "long.csv")]) == 0
    assert [each.label for each in read_label_file(tmp_path / "long.csv")[0].annotations] == ["a", "b"]


def test_own_classes_of_these_names_are_ordinary_and_very_quiet_data_is_no_silence(tones, tmp_path):
    shutil.copytree(tones[1] / "a", tmp_path / "data/silence")
    shutil.copytree(tones[1] / "b", tmp_path / "data/unknown")
    for path in (tmp_path / "data").glob("*/*.wav"):
        soundfile.write(path, soundfile.read(path)[0] * 1e-5, RATE, subtype="FLOAT")
    predictor = asc.load(finished(tmp_path / "data"))
    for found in predictor.predict(tmp_path / "data"):
        assert (found.label, found.probability) == (found.path.parent.name, found.probabilities[found.label])

import json

import numpy as np
import pytest
from scipy.special import log_softmax

from asc.evaluation.predictions import Predictions
from asc.models.saved import load_model
from asc.scores import fuse_scores
from asc.training.confidence import best_temperature, best_weights
from asc.training.fitting import ModelSettings

FUSION = ["model=scratch", "~model.members.cnn", "trainer.max_epochs=2"]
FUSION += [f"model.members.{name}.model.n_components=4" for name in ("tnmf_as", "dnn_m")]


def drawn_labels(scores, rng):
    return (scores + rng.gumbel(size=scores.shape)).argmax(1)


@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_a_planted_temperature_is_found(temperature):
    rng = np.random.default_rng(0)
    labels = drawn_labels(scores := 2 * rng.standard_normal((4000, 4)), rng)
    assert best_temperature(scores * temperature, labels) == pytest.approx(temperature, rel=0.07)


def test_a_few_clips_without_a_mistake_do_not_make_it_certain():
    scores = 10 * np.eye(4)
    confidence = np.exp(log_softmax(scores[0] / best_temperature(scores, np.arange(4)))[0])
    assert confidence == pytest.approx(5 / 6, abs=0.01)


def test_planted_weights_are_found_from_many_clips_and_a_few_move_the_defaults_little():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((3, 6000, 4))
    labels = drawn_labels(fuse_scores(scores, [8, 1, 3]), rng)
    assert best_weights(scores, labels, [2, 2, 2]) == pytest.approx([4, 0.5, 1.5], abs=0.15)
    assert best_weights(scores[:, :4], labels[:4], [2, 2, 2]) == pytest.approx([2, 2, 2], abs=0.7)


@pytest.fixture
def fits(monkeypatch):
    """The number of training recordings in each fit of a whole model."""
    counts, fit = [], ModelSettings.fit

    def counting(self, data, job):
        counts.append(len(data[0].split.train))
        return fit(self, data, job)

    monkeypatch.setattr(ModelSettings, "fit", counting)
    return counts


def facts(run):
    return json.loads((run / "run.json").read_bytes())


def test_an_experiment_calibrates_from_its_folds_without_a_further_fit(train, noisy, fits):
    *folds, last = train("experiment=best", *noisy, *FUSION).runs
    assert (fits, facts(last)["calibrated_on_folds"]) == ([24] * 5 + [30], [1, 2, 3, 4, 5])
    assert {(each.weight, each.temperature) for fold in folds for each in load_model(fold).members} == {(1, 1)}

    held_out = [[Predictions.load(fold / f"members/{name}.csv") for fold in folds] for name in ("tnmf_as", "dnn_m")]
    scores = [np.concatenate([each.log_probabilities for each in own]) for own in held_out]
    labels, model = np.concatenate([each.label_numbers for each in held_out[0]]), load_model(last)
    assert [1, 1] != model.weights == pytest.approx(best_weights(scores, labels, [1, 1]))
    assert model.members[0].temperature == best_temperature(fuse_scores(scores, model.weights), labels)
    assert model.answers_unknown

    assert "already finished" in train(*noisy, *FUSION, "data.fold=all").out


@pytest.mark.parametrize("other", ["seed=1", "data.validation=true", "model.members.tnmf_as.model.l1=0.1"])
def test_without_folds_of_its_own_settings_a_finished_model_holds_data_out(train, noisy, fits, other):
    train(*noisy, *FUSION, other)
    (run,) = (each for each in train(*noisy, *FUSION, "data.fold=all").runs if "foldall" in each.name)
    assert (fits[1:], "calibrated_on_folds" in facts(run)) == ([30, 24], False)
    assert load_model(run).answers_unknown


def test_a_fold_says_nothing_of_a_class_that_it_never_trained_on(train, write_tones, tmp_path, monkeypatch):
    monkeypatch.setattr("asc.training.calibration.upper_limit", len)
    monkeypatch.setattr("asc.training.calibration.best_temperature", lambda scores, labels: len(labels))
    root = write_tones(tmp_path / "tones", {"a": 6, "b": 6, "c": 6})
    rows = [f"{name}/0-{clip}.wav,{name},{1 if name == 'c' else clip % 3 + 1}" for name in "abc" for clip in range(6)]
    (root / "list.csv").write_text("\n".join(["path,label,fold", *rows]))
    *_, last = train("experiment=best", f"data.root={root / 'list.csv'}", "model=nmf", "model.n_components=8").runs
    (member,) = load_model(last).members
    assert (member.temperature, member.farthest) == (12, 12)  # the numbers of clips that each was fitted to


def test_folds_on_older_data_are_not_used(train, write_tones, tmp_path, fits):
    settings = [f"data.root={write_tones(tmp_path / 'tones', {'a': 5, 'b': 5})}", "model=nmf", "model.n_components=4"]
    train(*settings)
    write_tones(tmp_path / "tones", {"a": 1}, seconds=2)
    train(*settings, "data.fold=all")
    assert fits == [8, 10, 8]


@pytest.mark.parametrize("own", [["calibrate=true"], ["data.fold=all", "model.members.dnn_m.weight=1"]])
def test_a_scored_run_keeps_its_weights_and_so_does_one_whose_user_gave_any(train, noisy, own):
    model = load_model(*train(*noisy, *FUSION, *own).runs)
    assert (model.weights, model.members[0].temperature != 1) == ([1, 1], True)

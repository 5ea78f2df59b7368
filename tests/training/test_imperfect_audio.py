"""Trained models beside the tidy clips that they know. The sound is synthetic unless a test is marked."""

import json
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import yaml

import asc
from asc.cli.config.hydra_app import CONF
from asc.evaluation.predictions import Predictions
from asc.inference.predictor import Predictor
from asc.models.model import Model
from asc.training.unknown import upper_limit
from benchmarks.changes import HARMLESS, hiss
from benchmarks.clips import STEADY, esc10, rewritten, trained
from benchmarks.few_clips import loudest

BRIEF = "trainer.max_steps=30"
QUICK_FUSION = ["model=scratch", "model.members.cnn.model.width=8", BRIEF]


@pytest.mark.parametrize("model", ["tnmf_as", "cl_bn", "cnn"])
def test_harmless_changes_change_no_label_and_hardly_a_probability(train, write_tones, tmp_path, model):
    root = write_tones(tmp_path / "tones", {"a": 3, "b": 3, "c": 3})
    predictor = asc.load(*train(f"data.root={root}", f"model={model}", BRIEF).runs)
    clip, rate = soundfile.read(root / "b/0-0.wav")
    changes = HARMLESS | {
        "100 s of hiss": lambda x, rate, rng: (np.append(x, hiss(x, 100, rate, rng, 30)), rate),
        "hum": lambda x, rate, rng: (np.append(x, 0.01 * np.sin(np.arange(5 * rate) * 2 * np.pi * 50 / rate)), rate),
        "a late click": lambda x, rate, rng: (np.concatenate([x / 100, np.zeros(70 * rate), [0.9, -0.9, 0]]), rate),
        "a drifting offset": lambda x, rate, rng: (x / 100 + np.linspace(0, 0.1, len(x)), rate),
    }
    expected = predictor.predict(clip, rate)
    for name, change in changes.items():
        found = predictor.predict(*change(clip, rate, np.random.default_rng(0)))
        assert (name, found.label, found.probability) == (name, "b", pytest.approx(expected.probability, abs=0.1))


def test_a_run_scores_padded_clips_as_predict_does_and_does_not_train_on_faint_windows(train, write_tones, tmp_path):
    root, rng = write_tones(tmp_path / "tones", {"a": 3, "b": 3}), np.random.default_rng(0)
    for path in root.glob("a/*.wav"):
        clip, rate = soundfile.read(path)
        soundfile.write(path, np.concatenate([np.zeros(9000), clip, rng.normal(0, 1e-3, 70 * rate)]), rate)
    (run,) = train(f"data.root={root}", "model=cl_bn", BRIEF).runs
    stored, predictor = Predictions.load(run / "predictions.csv"), asc.load(run)
    found = predictor.predict([root / name for name in stored.ids])
    np.testing.assert_allclose([each.log_probabilities for each in found], stored.log_probabilities, atol=1e-3)
    assert stored.correct.all()
    values = predictor.embed(root / "a/0-0.wav")
    sounding = values.onsets[values.values.any(1) & (values.onsets < 29)]
    assert (sounding[0], sounding[-1]) == pytest.approx((0.56, 1.55), abs=0.04)


def test_an_explanation_stays_exact_where_silence_is_cut(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "tones", {"a": 3, "b": 3})
    predictor = asc.load(*train(f"data.root={root}", "model.n_components=8").runs)
    a, b = (soundfile.read(root / label / "0-0.wav")[0] for label in "ab")
    why = predictor.explain(np.concatenate([np.zeros(32_000), a, np.zeros(70 * 16_000), b[:11_000]]), 16_000)
    assert why.exact and why.contributions.sum() + why.constant == pytest.approx(why.score, abs=1e-4)
    (part,) = why.parts
    assert part.edges[:-1][np.abs(part.evidence).sum(1) > 1e-9].tolist() == [2, 2.5, 73]


def test_a_broken_member_does_not_sink_a_fusion(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "tones", {"a": 4, "b": 4, "c": 4})
    members = asc.load(*train(f"data.root={root}", *QUICK_FUSION, "trainer.max_steps=60").runs).module.members
    with torch.no_grad():
        members[1].classifier.head[-1].weight.mul_(-1000)
    for floors, share in [(members, 1), ([replace(member, floor=0.0) for member in members], 0)]:
        found = Predictor(Model(floors)).predict(root)
        assert np.mean([each.label == each.path.parent.name for each in found]) == share


@pytest.mark.real_data
@pytest.mark.parametrize("model", ["tnmf_as", "dnn_m", "dnn_nmf", "dnn_cqt", "cl_bn"])
def test_six_short_clips_a_class_are_learned_with_sane_probabilities(real_data, tmp_path, model):
    clips = [clip for clip in esc10() if clip.label in STEADY and clip.fold < 3]
    clips = rewritten(clips, tmp_path / "clips", lambda samples, rate: loudest(samples, rate, 0.5))
    train = [clip for label in STEADY for clip in [each for each in clips if (each.label, each.fold) == (label, 1)][:6]]
    settings = [f"model={model}", *["features=modulation"] * (model != "cl_bn")]
    found = Predictions.load(
        trained(tmp_path, train, [each for each in clips if each.fold == 2], settings) / "predictions.csv"
    )
    assert found.correct.mean() >= 0.4  # twice chance
    assert -found.log_probabilities[np.arange(len(found.ids)), found.label_numbers].mean() < 2


def test_narrow_audio_gets_one_line(train, write_tones, tmp_path, caplog):
    root = write_tones(tmp_path / "tones", {"a": 3, "b": 3})
    predictor = asc.load(*train(f"data.root={root}", "model.n_components=8").runs)
    clip, _ = soundfile.read(root / "b/0-0.wav")
    with caplog.at_level(logging.WARNING, "asc"):
        assert predictor.predict(clip, 16_000).label == "b" and not caplog.messages
        assert [each.label for each in predictor.predict([clip[::2], clip[1::2]], 8000)] == ["b", "b"]
    assert caplog.messages == [
        "array 0: has no sound above 4 kHz, and the model listens up to 8 kHz. Expect more mistakes on all such audio."
    ]


@pytest.mark.parametrize("switch", ["paper=true", "model.paper=true"])
def test_the_paper_switch_gives_the_numbers_of_the_first_release(train, write_tones, tmp_path, switch):
    (stored,) = (Path(__file__).parents[1] / "stored/format1").glob("tnmf_as-*")
    root = write_tones(tmp_path / "tones", {"low": 4, "high": 4}, seconds=1.3)
    config = yaml.safe_load((stored / "config.yaml").read_bytes())
    keys = [
        f"{group}.{key}={json.dumps(value)}" for group in ("model", "features") for key, value in config[group].items()
    ]
    result = train(
        f"data.root={root}", switch, "model.scale_rate=true", *(f"++{key}" if key[0] == "f" else key for key in keys)
    )
    found, expected = (Predictions.load(run / "predictions.csv") for run in (*result.runs, stored))
    assert found.ids == expected.ids
    np.testing.assert_allclose(found.log_probabilities, expected.log_probabilities, atol=1e-3)


def test_the_presets_of_the_papers_set_the_switch():
    presets = {path.stem: yaml.safe_load(path.read_bytes()) for path in (CONF / "experiment").glob("*.yaml")}
    assert {name for name, own in presets.items() if not own.get("common", {}).get("paper")} == {
        "best",
        "bottleneck_best",
    }


@pytest.mark.parametrize("count", [3, 10, 30, 80])
def test_the_limit_for_unknown_keeps_95_percent_of_new_clips(count):
    samples = np.random.default_rng(0).normal(0.5, 0.1, (4000, count + 1))
    assert 0.94 < np.mean([own[-1] <= upper_limit(own[:-1]) for own in samples]) < 0.98

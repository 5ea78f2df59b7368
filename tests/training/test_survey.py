"""The band, and what counts as a click or a gap, follow the training data. All sound here is synthetic."""

import json

import numpy as np
import pytest
import soundfile
import soxr

import asc
from asc.features.cleaning import Cleaning
from asc.features.extractor import Extractor
from asc.features.fbank import FBank
from asc.training.survey import Measured, Survey

SMALL = ["model=nmf", "model.n_components=16", "model.scaling=true", "features=mel"]


def write(root, make, count=12):
    """`make(class number, rng)` gives samples and their rate."""
    rng = np.random.default_rng(0)
    for number, label in enumerate("ab"):
        (root / label).mkdir(parents=True)
        for clip in range(count):
            soundfile.write(root / label / f"{label}{clip}.wav", *make(number, rng))
    return f"data.root={root}"


def accuracy(*runs):
    return np.mean([json.loads((run / "metrics.json").read_bytes())["accuracy"] for run in runs])


def cleaning(run):
    return asc.load(run).module.members[0].extractor.cleaning


@pytest.mark.parametrize("saved_at", [16000, 44100])
def test_a_sample_rate_cannot_be_learned(train, tmp_path, saved_at):
    def noise(number, rng):
        samples = 0.1 * rng.standard_normal(22050)
        narrow = soxr.resample(soxr.resample(samples, 44100, 16000), 16000, saved_at)
        return (samples, 44100) if number else (narrow, saved_at)

    sweep = ["-m", write(tmp_path / "data", noise, 30), *SMALL, "data.fold=1,2,3,4,5"]
    result = train(*sweep)
    assert accuracy(*result.runs) < 0.7 < 0.95 < accuracy(*train(*sweep, "paper=true", output="paper").runs)
    assert result.err.count("listens up to 7 kHz") == 1


@pytest.mark.parametrize("model", ["model=tnmf_as", "model=cl_bn"])
def test_ultrasound_is_learned_and_keeps_its_times(train, tmp_path, model):
    def calls(number, rng):
        time = np.arange(115_200) / 384_000
        call = np.sin(2 * np.pi * (45e3 + 10e3 * number) * rng.uniform(0.98, 1.02) * time) * (time % 0.05 < 0.008)
        return 0.1 * call + 0.01 * rng.standard_normal(len(time)), 384_000

    result = train(write(tmp_path / "data", calls), model)
    assert accuracy(*result.runs) == 1 and "of the speed" in result.err
    predictor, rng = asc.load(result.runs[0]), np.random.default_rng(1)
    both = np.concatenate([calls(number, rng)[0] for number in [0] * 5 + [1] * 5])
    first, second = predictor.segment(both, 384_000, smoothing=0.1)
    assert (first.label, second.label, second.onset) == ("a", "b", pytest.approx(1.5, abs=0.2))
    assert predictor.embed(both, 384_000).offsets[-2:] == pytest.approx([3, 3], abs=0.3)


def test_ordinary_sound_at_a_high_rate_keeps_the_usual_band_and_a_given_band_is_obeyed(train, tmp_path):
    def tones(number, rng):
        return 0.3 * np.sin(np.arange(48_000) * 0.03 * (1 + number)) + 0.01 * rng.standard_normal(48_000), 96_000

    data = write(tmp_path / "data", tones, 4)
    result = train(data, *SMALL)
    assert (cleaning(*result.runs), result.err) == (Cleaning(top=22050), "")
    assert cleaning(*train(data, *SMALL, "band=30000", output="wide").runs) == Cleaning(top=30000, slowdown=2)
    assert "band=loud is not valid" in train(data, "band=loud").err
    assert "not with paper=true" in train(data, "band=4000", "paper=true").err


def test_classes_that_are_single_clicks_are_learned(train, tmp_path):
    def click(number, rng):
        samples, start = 0.001 * rng.standard_normal(16000), rng.integers(15000)
        samples[start : start + 64] += 0.5 * np.hanning(64) * np.sin(np.arange(64) * (0.6 + number))
        return samples, 16000

    (run,) = train(write(tmp_path / "data", click), *SMALL).runs
    assert accuracy(run) == 1 and cleaning(run).click_frames <= 1


@pytest.mark.parametrize("floor", [0, 0.001])
def test_one_beep_is_told_from_two(train, tmp_path, floor):
    def beeps(number, rng):
        beep = np.insert(0.3 * np.sin(np.arange(4800) * rng.uniform(0.4, 0.42)), 2400, np.zeros(2400 * number))
        return np.pad(beep, 3000) + floor * rng.standard_normal(len(beep) + 6000), 16000

    (run,) = train(write(tmp_path / "data", beeps), *SMALL, "features=modulation").runs
    assert accuracy(run) == 1 and cleaning(run).kept_pause == 0.5


def test_classes_that_differ_only_in_their_pauses_are_learned(train, tmp_path):
    def beeps(number, rng):
        beep = 0.3 * np.sin(np.arange(1600) * rng.uniform(0.4, 0.42))
        return np.tile(np.pad(beep, (0, 1600 + 4800 * number)), 8), 16000

    (run,) = train(write(tmp_path / "data", beeps), *SMALL, "features=modulation").runs
    assert accuracy(run) == 1


@pytest.mark.parametrize(
    ("rates", "top"),
    [
        ([[44100] * 11 + [8000], [44100] * 12], 22050),  # one odd file
        ([[48000, 44100] * 6, [44100, 48000, 44100] * 4], 22050),
        ([[16000] * 12, [16000] * 12], 8000),
        ([[44100, 8000] * 6, [44100] * 12], 3500),
    ],
)
def test_the_top_is_what_the_classes_share(rates, top):
    found = Survey.of([[Measured(rate / 2, rate / 2, 0, 5, 5) for rate in own] + [Measured()] for own in rates])
    assert found.top == top
    assert found.fitted(Extractor(FBank(), cleaning=Cleaning()), None, may_slow=True).top == min(top, 8000)

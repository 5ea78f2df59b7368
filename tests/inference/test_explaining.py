from dataclasses import replace

import numpy as np
import pytest
import torch

from asc.cli.main import main
from asc.errors import UserError
from asc.inference.explain.page import render
from asc.inference.explain.sounds import RATE, excerpt, separated
from asc.inference.predictor import Predictor
from asc.models.model import Model
from asc.models.networks import MergedNetwork, Network


@pytest.mark.parametrize("seconds", [2.2, 300])
def test_contributions_add_up_to_the_score(model, tone, seconds):
    stereo = replace(model.extractor, channels="stereo")
    other = replace(model, classes=model.classes[::-1], temperature=0.7, extractor=stereo)
    samples = np.stack(
        [tone(0, seconds) + tone(1, seconds) * np.linspace(0, 1, round(8000 * seconds)), tone(2, seconds)]
    )
    for members in ([model], [model, other]):
        scores = Predictor(Model(members)).predict(samples, 8000).log_probabilities
        found = Predictor(Model(members)).explain(samples, 8000, label=model.classes[1])
        assert found.exact
        assert found.contributions.sum() + found.constant == pytest.approx(scores[1] - scores.mean(), abs=1e-4)


def test_a_contribution_is_a_weight_times_the_mean_activation(model, tone):
    samples, predictor = tone(0, 3) + tone(2, 3) / 2, Predictor(Model([model]))
    weights = (model.classifier.output.weight * model.classifier.normaliser.scale).detach().numpy()
    expected = (weights[0] - weights.mean(0)) * predictor.embed(samples, 8000).values.mean(0) / model.temperature
    np.testing.assert_allclose(predictor.explain(samples, 8000).contributions, expected, atol=1e-5)


def test_networks_get_an_estimate_or_a_message(model, tone):
    torch.manual_seed(0)
    merged = replace(model, classifier=MergedNetwork(24, 3, {"n_components": 5}, [8], [8], [8], 0.2).eval())
    found = Predictor(Model([merged])).explain(tone(0, 2), 8000)
    assert not found.exact
    assert found.contributions.sum() == pytest.approx(found.score - found.constant, rel=0.05)
    assert "not a full account" in render(found, 2)
    plain = replace(model, name="plain", classifier=Network(24, 3, [4], 0.0, 0).eval())
    mixed = Predictor(Model([plain, model])).explain(tone(0, 2), 8000)
    assert not mixed.exact
    assert "plain, tones" in render(mixed, 1)
    with pytest.raises(UserError, match="no dictionary"):
        Predictor(Model([plain])).explain(tone(0, 2), 8000)


def test_an_atom_sounds_like_its_own_tone_and_all_make_up_the_clip(model, tone):
    source = Predictor(Model([model])).explain(tone(0, 70) + tone(2, 70), 8000).source
    waveform = excerpt(source, model.extractor, 29.0, 31.0)
    assert len(waveform) == 2 * RATE
    parts = torch.stack(list(separated(source, model, [0, 1, 2], waveform, 29.0, 31.0)))
    torch.testing.assert_close(parts.sum(0), waveform, atol=1e-3, rtol=0)
    low, high = torch.fft.rfft(parts).abs()[:, [600, 4800]].T  # 300 and 2400 Hz
    assert low[0] > 5 * high[0]
    assert high[2] > 5 * low[2]


def test_a_long_recording_gets_a_short_page_around_its_evidence(model, tone):
    samples = np.concatenate([tone(0, 500), tone(1, 15), tone(0, 85)])
    page = render(Predictor(Model([model])).explain(samples, 8000, label=model.classes[1]), 3)
    assert len(page) < 1_000_000
    assert any(f"From {onset}." in page for onset in range(500, 504))


def test_a_spectrogram_or_silence_gets_a_page_too(model, spectrogram_model):
    page = render(Predictor(Model([spectrogram_model])).explain(np.ones((24, 100))), 3)
    assert "<audio" not in page
    assert "<polygon" in page
    assert "No atom adds" in render(Predictor(Model([model])).explain(np.zeros(1), 8000), 3)


@pytest.mark.browser
def test_the_page_shows_text_as_text_and_plays(run, write, tone, tmp_path, monkeypatch, browser_page):
    monkeypatch.chdir(tmp_path)
    assert main(["explain", str(run), str(write("<i>.wav", tone(1, 2) + tone(2, 2) / 2))]) == 0
    browser_page.goto((tmp_path / "<i>.explained.html").as_uri())
    assert browser_page.inner_text("h1") == "Why “<b>mid”?"
    assert browser_page.locator("b, i").count() == 0
    assert "Atom 1" in browser_page.locator(".atom.for").first.inner_text()
    *terms, score = map(float, browser_page.locator("#sum td:last-child").all_inner_texts())
    assert sum(terms) == pytest.approx(score, abs=0.003)
    browser_page.click("h1")  # browsers play only after a gesture
    players = browser_page.locator("audio").all()
    assert len(players) == browser_page.locator(".atom").count() + 1
    for player in players:
        player.evaluate("audio => audio.play()")
        assert player.evaluate("audio => audio.duration") == pytest.approx(2, abs=0.1)
    browser_page.wait_for_function("[...document.querySelectorAll('audio')].every(audio => audio.currentTime > 0)")

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.data.synthetic.synthesis import Synthesiser
from asc.features.conventional import Conventional, FBankConventional
from asc.features.fbank import FBank
from asc.features.spectral import count_slices
from benchmarks.conventional import with_librosa

pytestmark = pytest.mark.filterwarnings("error:::asc")


@pytest.mark.parametrize("sound", ["voice", "music", "background"])
def test_every_feature_matches_librosa_and_scipy(sound):
    synthesiser = Synthesiser(16000, np.random.default_rng(0))
    waveform = 0.1 * getattr(synthesiser, sound)(1.92) + 0.001 * synthesiser.noise(1.92, synthesiser.colour(3))
    expected = with_librosa(waveform)
    errors = np.abs(Conventional()(torch.from_numpy(waveform)).numpy() - expected).max(0) / expected.std(0)
    assert {name: error for name, error in zip(Conventional.feature_names, errors, strict=True) if error > 0.01} == {}


def test_the_names_fit_what_a_tone_measures():
    tone = 0.5 * torch.sin(2 * torch.pi * 2000 * torch.arange(2048) / 16000 + 0.1)
    measured = dict(zip(Conventional.feature_names, Conventional()(tone)[2].tolist(), strict=True))
    expected = {"zero_crossing_rate": 0.25, "energy": np.log(0.125), "centroid": 2000, "chroma": 1, "flux": 0}
    assert len(measured) == 50
    assert {name: measured[name] for name in expected} == pytest.approx(expected, rel=0.02, abs=0.001)


@given(st.integers(1, 3000), st.sampled_from([0, 1e-30, 1, 32768]), st.sampled_from([0, 0.001, 0.7, np.pi]))
def test_silence_constants_and_pure_tones_are_finite(samples, height, step):
    slices = Conventional()(height * torch.cos(torch.arange(samples) * step).float())
    assert slices.shape == (count_slices(samples / 16000, 0.032), 50)
    assert slices.dtype == torch.float32
    assert slices.isfinite().all()


@pytest.mark.parametrize("rate", [16000, 44100])
def test_the_joined_front_end_is_both_side_by_side(rate):
    waveform = torch.randn(5000, generator=torch.Generator().manual_seed(0))
    joined = FBankConventional(rate)(waveform)
    assert torch.equal(joined, torch.cat([FBank(rate)(waveform), Conventional(rate)(waveform)], dim=1))
    assert joined.shape[1] == len(FBankConventional.feature_names) == 90

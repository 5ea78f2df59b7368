import librosa
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.errors import UserError
from asc.features.fbank import FBank
from asc.features.spectral import count_slices

pytestmark = pytest.mark.filterwarnings("error:::asc", "error:::torchaudio")


def test_bands_match_librosa():
    waveform = np.random.default_rng(0).normal(0, 0.1, 512 * 20).astype(np.float32)
    power = np.abs(librosa.stft(waveform, n_fft=512, hop_length=512, window="hamming", center=False)) ** 2
    filters = librosa.filters.mel(sr=16000, n_fft=512, n_mels=40, htk=True, norm=None)
    np.testing.assert_allclose(FBank()(torch.from_numpy(waveform)), np.log(filters @ power).T, atol=1e-3)
    np.testing.assert_allclose(FBank().frequencies(), librosa.mel_frequencies(42, fmax=8000, htk=True)[1:-1], rtol=1e-4)


@given(st.integers(1, 4000), st.sampled_from([8000, 16000, 44100]), st.sampled_from([0.0, 1.0]))
def test_any_length_gives_finite_slices(samples, rate, value):
    slices = FBank(sample_rate=rate)(torch.full((samples,), value))
    assert slices.shape == (count_slices(samples / rate, 0.032), 40)
    assert slices.isfinite().all()


@pytest.mark.parametrize(
    ("rate", "sample", "frame"), [(16000, 1023, 1), (16000, 1024, 2), (44100, 1_411_198, 999), (44100, 1_411_200, 1000)]
)
def test_a_click_is_heard_in_its_own_frame_alone(rate, sample, frame):
    waveform = torch.zeros(sample + rate)
    waveform[sample] = 1
    assert (FBank(sample_rate=rate)(waveform)[:, 20] > -10).nonzero().flatten().tolist() == [frame]


def test_a_spectrogram_is_pooled_and_compressed():
    magnitudes = torch.tensor([[1.0, 3.0, 5.0, 7.0], [0.0, 0.0, 1.0, 1.0]])
    expected = torch.tensor([[2.0, 1e-5], [6.0, 1.0]]).log()
    torch.testing.assert_close(FBank().from_spectrogram(magnitudes, 0.016), expected, atol=1e-4, rtol=0)


def test_frames_too_short_for_the_bands_are_refused_with_a_length_that_works():
    with pytest.raises(UserError, match="too short") as raised:
        FBank(slice_seconds=0.005)
    advised = float(str(raised.value).split()[-1].rstrip("."))
    assert FBank(slice_seconds=advised)(torch.randn(4000)).amax(0).min() > -10

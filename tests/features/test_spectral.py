import librosa
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.features.mel import Mel
from asc.features.spectral import slice_means


@given(st.integers(1, 400))
def test_frames_join_slices_by_their_centres(n_frames):
    frames = torch.rand(n_frames, 3)
    count = max(1, (30 * n_frames + 250) // 500)
    members = [[] for _ in range(count)]
    for number, frame in enumerate(frames):
        members[min(30 * number // 500, count - 1)].append(frame)
    expected = torch.stack([torch.stack(each).mean(0) for each in members])
    torch.testing.assert_close(slice_means(frames, 0.03, 0.5, 0.03 * n_frames), expected)


def test_slices_shorter_than_frames_repeat_them():
    assert slice_means(torch.arange(3.0)[:, None], 0.04, 0.02, 0.12)[:, 0].tolist() == [0, 1, 1, 2, 2, 2]


def test_mel_magnitudes_match_librosa():
    waveform = np.random.default_rng(0).standard_normal(20_000).astype(np.float32)
    expected = librosa.feature.melspectrogram(
        y=waveform, sr=44100, n_fft=2048, hop_length=882, win_length=1764, window="hamming",
        power=1, n_mels=40, htk=True, norm=None,
    )  # fmt: skip
    assert Mel(n_bands=40).magnitudes(torch.from_numpy(waveform)).numpy() == pytest.approx(expected, rel=1e-3)


def test_a_spectrogram_is_pooled_and_compressed_like_audio():
    mel, waveform = Mel(), torch.randn(882 * 100)
    torch.testing.assert_close(mel.from_spectrogram(mel.magnitudes(waveform), 0.02), mel(waveform))

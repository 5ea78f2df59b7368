import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.features.mel import Mel
from asc.features.modulation import Modulation
from asc.features.patches import Patches


@given(st.integers(1, 260))
def test_statistics_match_a_loop_over_slices(n_frames):
    magnitudes = np.random.default_rng(n_frames).random((3, n_frames), dtype=np.float32)
    expected = []
    for number in range(max(1, (n_frames + 12) // 25)):
        start = max(0, min(round(25 * number + 12.5 - 50), n_frames - 100))
        span = magnitudes[:, start : start + 100].astype(np.float64) ** 0.25
        moves = span - span.mean(1, keepdims=True)
        hertz = np.arange(51) / 2
        power = np.abs(moves @ np.exp(-2j * np.pi * np.outer(0.02 * np.arange(span.shape[1]), hertz))) ** 2
        ranges = [(hertz > low) & (hertz <= high) for low, high in ((0, 1.5), (1.5, 4), (4, 12), (12, 25))]
        roots = [np.sqrt(power[:, each].sum(1) / 100 / span.shape[1]) for each in ranges]
        expected.append(np.concatenate([span.mean(1), moves.max(1), -moves.min(1), *roots]))
    found = Modulation().from_spectrogram(torch.from_numpy(magnitudes), 0.02)
    assert found.numpy() == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize(("hertz", "place"), [(1, 0), (3, 1), (8, 2), (25, 3)])
def test_a_tremolo_shows_in_its_range_and_band(hertz, place):
    front_end, time = Modulation(), torch.arange(4 * 44100, dtype=torch.float64) / 44100
    tone = torch.sin(2 * np.pi * 3520 * time) * (1 + 0.5 * torch.sin(2 * np.pi * hertz * time))
    powers = front_end(tone.float())[4].view(7, -1)[3:]
    assert divmod(powers.argmax().item(), powers.shape[1]) == (place, 56)
    assert front_end.frequencies().view(7, -1)[:, 56].tolist() == [3520] * 7


def test_patches_are_the_log_mel_frames_with_a_mirrored_end():
    waveform = torch.randn(882 * 40)
    frames = Mel(n_bands=64, slice_seconds=0.02, compression="log")(waveform)
    torch.testing.assert_close(Patches()(waveform).view(50, 64), 2 * torch.cat([frames, frames.flip(0)[:10]]))

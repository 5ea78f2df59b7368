import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nnAudio.features.cqt import CQT1992v2

from asc.audio import open_audio
from asc.features.cqt import CQT, decimate
from asc.features.spectral import slice_means

RATE, HOP = 44100, 1323
PAPER = CQT()


def nnaudio_magnitudes(cqt, waveform):
    """CQT1992v2 an octave at a time. Taps that can only meet the zero padding are cut off, which changes no value."""
    octaves = []
    for bins in cqt.frequencies().split(cqt.bins_per_octave):
        layer = CQT1992v2(
            cqt.sample_rate, cqt.hop, bins[0].item(), None, len(bins), cqt.bins_per_octave, cqt.filter_scale,
            window="hamming", pad_mode="constant", verbose=False,
        )  # fmt: skip
        if (spare := layer.kernel_width // 2 - len(waveform)) > 0:
            layer.cqt_kernels_real = layer.cqt_kernels_real[..., spare:-spare]
            layer.cqt_kernels_imag = layer.cqt_kernels_imag[..., spare:-spare]
            layer.kernel_width -= 2 * spare
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            octaves.append(layer(waveform, normalization_type="convolutional")[0])
    return torch.cat(octaves)[:, : (len(waveform) - 1) // cqt.hop + 1]


def bin_errors(cqt, waveform):
    frames = nnaudio_magnitudes(cqt, waveform).T
    expected = slice_means(frames, cqt.hop / cqt.sample_rate, 0.5, len(waveform) / cqt.sample_rate).sqrt()
    return (cqt(waveform) - expected).norm(dim=0) / expected.norm(dim=0)


def test_has_the_papers_shape():
    assert PAPER(torch.randn(10 * RATE)).shape == (20, 291)
    assert PAPER.frequencies()[[0, 24]].tolist() == [5, 10]


@pytest.mark.parametrize(
    "cqt", [PAPER, CQT(hop=441, lowest=27.5, bins_per_octave=8), CQT(sample_rate=16000, hop=499, lowest=40)]
)
def test_slices_match_nnaudio_on_broadband_sound(cqt):
    torch.manual_seed(0)
    samples = 2 * cqt.sample_rate
    errors = bin_errors(cqt, torch.randn(samples) * (1.2 + torch.sin(torch.linspace(0, 9, samples))))
    assert errors.median() < 0.02
    assert errors.max() < 0.10


@pytest.mark.real_data
def test_slices_match_nnaudio_on_a_real_scene(real_data):
    scene = open_audio(real_data / "scene_clips/original/b043_150_160.wav", 0, 3).whole().mean(0)
    assert bin_errors(PAPER, torch.from_numpy(scene)).median() < 0.02


def test_every_bin_peaks_on_a_click():
    clicks = torch.zeros(1001 * HOP)
    clicks[[200 * HOP, 800 * HOP]] = 1
    magnitudes = PAPER.magnitudes(clicks)
    assert magnitudes[:, :500].argmax(1).tolist() == [200] * 291
    assert magnitudes[:, 500:].argmax(1).tolist() == [300] * 291


def test_a_sweep_shows_no_step_between_the_two_methods():
    seconds, low, high = 40, 700, RATE / 2
    time = torch.arange(seconds * RATE, dtype=torch.float64) / RATE
    growth = np.log(high / low) / seconds
    peaks = PAPER.magnitudes(torch.sin(2 * np.pi * low / growth * (growth * time).expm1()).float()).amax(1)
    swept = peaks[(PAPER.frequencies() > 800) & (PAPER.frequencies() < 21000)]
    assert swept.numpy() == pytest.approx(0.5, rel=0.01)


@given(st.integers(1, 40_000), st.booleans())
def test_any_clip_gives_finite_slices(samples, silent):
    slices = PAPER(torch.zeros(samples) if silent else torch.randn(samples))
    assert slices.shape == (1 if samples < 0.75 * RATE else 2, 291)
    assert slices.isfinite().all()
    assert slices.any() != silent


@pytest.mark.parametrize(("cycles", "gain"), [(0.05, 1), (0.33, 1), (0.67, 0), (1.1, 0)])
def test_decimation_keeps_the_band_and_stops_its_aliases(cycles, gain):
    tone = torch.cos(2 * np.pi * cycles / 9 * torch.arange(9000, dtype=torch.float64)).float()
    assert (decimate(tone, 9) - gain * tone[::9])[20:-20].abs().max() < 1e-4

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.features.channels import mix
from asc.features.cleaning import Cleaning
from asc.features.extractor import Extractor
from asc.features.mel import Mel
from asc.windows import AudioBatch

RATE = 8000
MEL = Mel(sample_rate=RATE, hop=160, n_bands=24)


def noise(seconds, seed=0):
    return 0.05 * np.random.default_rng(seed).standard_normal(round(seconds * RATE))


def extracted(samples, **settings):
    batch = AudioBatch(np.atleast_2d(samples).astype(np.float32)[None], RATE)
    return Extractor(MEL, cleaning=Cleaning(**settings))(batch)[0]


def kept_seconds(samples, **settings):
    spans = extracted(samples, **settings)[1].spans
    return np.diff(spans).sum() if spans else len(samples) / RATE


@given(
    st.lists(st.sampled_from([0, 97, 2001, 30_000]), min_size=3, max_size=3),
    st.sampled_from([1e-3, 1, 7]),
    st.sampled_from([0, 0.3]),
    st.booleans(),
    st.sampled_from([0.05, 1.3]),
)
def test_zeros_gain_an_offset_and_opposed_channels_change_no_slice(zeros, gain, offset, opposed, seconds):
    clip = noise(seconds)
    changed = gain * (np.pad(np.insert(clip, len(clip) // 2 + 3, np.zeros(zeros[0])), zeros[1:]) + offset)
    found, _ = extracted(np.stack([changed, -changed]) if opposed else changed, click_frames=2)
    torch.testing.assert_close(found, extracted(clip, click_frames=2)[0], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("clicks", "length"), [(1, 1), (1, 40), (1, 160), (4, 3)])
def test_clicks_hardly_change_the_slices(clicks, length):
    clip = noise(2) / 20
    clicked = clip.copy()
    for start in range(1001, 1001 + 3000 * clicks, 3000):
        clicked[start : start + length] = 0.9
    torch.testing.assert_close(extracted(clicked)[0].mean(1), extracted(clip)[0].mean(1), rtol=0.03, atol=0)


@pytest.mark.parametrize("below_db", [28, 60])
def test_faint_noise_around_and_within_is_cut(below_db):
    faint = noise(1, seed=1) * 10 ** (-below_db / 20)
    assert kept_seconds(np.concatenate([faint, noise(0.5), faint, noise(0.5, 2), faint])) == pytest.approx(1, abs=0.02)


def test_a_rhythm_keeps_its_pauses_and_dropouts_are_none():
    beats = np.tile(np.append(noise(0.1), np.zeros(RATE * 3 // 10)), 5)
    assert kept_seconds(beats + noise(2, 1) / 1000) == pytest.approx(1.7, abs=0.02)
    assert kept_seconds(beats, keeps_gaps=True) == pytest.approx(1.7, abs=0.02)
    assert kept_seconds(beats) == pytest.approx(0.5, abs=0.001)


def test_windows_of_a_batch_do_not_affect_each_other():
    clips = [noise(2), np.zeros(2 * RATE), np.pad(noise(1), (RATE, 0)), 9 * np.pad(noise(1, 1), (0, RATE))]
    together = Extractor(MEL, cleaning=Cleaning())(AudioBatch(np.float32(clips)[:, None], RATE))
    for (values, sound), clip in zip(together, clips, strict=True):
        torch.testing.assert_close(values, extracted(clip)[0])
        assert sound.spans == extracted(clip)[1].spans


def test_only_opposed_channels_are_turned_over():
    a, b = noise(1), noise(1, 1)
    np.testing.assert_allclose(mix(np.stack([a + 1, b - 1]), align=True)[0], (a + b) / 2, atol=1e-12)
    np.testing.assert_allclose(mix(np.stack([a, -a / 2, a]), align=True)[0], a * 2.5 / 3)
    assert not mix(np.stack([a, -a]), align=False).any()


def test_zeros_around_a_spectrogram_change_no_slice():
    frames, extractor = (
        np.random.default_rng(0).random((1, 6, 80), np.float32),
        Extractor(MEL, "mono", 0.02, Cleaning()),
    )
    padded = np.pad(frames, ((0, 0), (0, 0), (7, 300)))
    torch.testing.assert_close(*(extractor(AudioBatch(each, 50))[0][0] for each in (frames, padded)))

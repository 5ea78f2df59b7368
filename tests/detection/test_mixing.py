"""The front ends for detection, and the scenes that training mixes."""

import numpy as np
import pytest
import soundfile
import torch

from asc.data.recording import Recording
from asc.features.foreground import Foreground
from asc.features.frames import FRAMES, Frames, relative
from asc.training.detection.activity import with_activity
from asc.training.detection.bank import Bank, Piece, _at_most
from asc.training.detection.mixing import Mixer
from asc.training.detection.resolution import Resolution
from asc.training.detection.waveforms import waveform_of

EXTRACTOR = Resolution(0.16, 0, 8000, 0).fitted(Frames())


def test_frames_are_mel_powers_centred_on_their_own_time():
    import librosa

    front_end, samples = EXTRACTOR.front_end, np.random.default_rng(0).standard_normal(16000).astype(np.float32)
    spectrum = np.abs(librosa.stft(samples[160:], n_fft=640, hop_length=320)) ** 2
    expected = (librosa.filters.mel(sr=16000, n_fft=640, n_mels=64, htk=True, norm=None) @ spectrum).T
    found = front_end.powers(torch.from_numpy(samples)).numpy()
    assert found.shape == (6 * FRAMES, 64)
    # The filters of the lowest bands are widened, so that none falls between two bins.
    assert found[1:47, 32:] == pytest.approx(expected[1:47, 32:], rel=0.15)
    assert (front_end.constants["filters"].sum(1) > 0.5).all()


def test_the_foreground_ignores_level_and_a_steady_background(sounds):
    front_end = Foreground(sample_rate=16000)
    samples = torch.from_numpy(sounds.scene([(4, 5, "high")], 10))
    slices = front_end(samples)
    assert slices.shape[1] == len(front_end.frequencies())
    assert slices.min() >= 0
    assert front_end(100 * samples) == pytest.approx(slices, abs=0.02)
    hum = front_end(samples + torch.from_numpy(sounds.tone("low", 10)).float() / 3)
    levels = (hum[28] - hum[5])[:8]
    assert abs(front_end.frequencies()[levels.argmax()] - 2500) < 500
    assert hum[5, :8].max() < 0.5 * hum[28, :8].max()


@pytest.fixture
def bank(tmp_path, sounds):
    """Part 1 holds the high tone, part 2 the low one, and part 3 neither."""
    recordings = []
    for part, events in enumerate([((3.0, 4.5, "high"),), ((1.0, 2.0, "low"), (7.0, 9.0, "low")), ()], 1):
        soundfile.write(path := tmp_path / f"{part}.wav", sounds.scene(events, 10 if events else 2, part), 16000)
        recordings.append((Recording(path.name, path, "", path.name, events=events), part))
    torch.manual_seed(0)
    return Bank.of(recordings, ["high", "low"], EXTRACTOR, tmp_path, torch.device("cpu"))


def tone_levels(powers, front_end, hertz):
    """(scenes, slices) in dB, near the pitch against the octave beside it."""
    octaves = (front_end.centres() / hertz).log2().abs()
    slices = powers.unflatten(1, (-1, FRAMES)).mean(2)
    return 10 * (slices[..., octaves < 0.45].amax(2) / slices[..., octaves < 1].median(2).values).log10()


def test_targets_say_when_each_class_sounds(bank):
    powers, targets, _ = Mixer(bank, [1, 2, 3], [1, 2, 3])(200, plain_share=0.2)
    for number, hertz in enumerate((2500, 500)):
        levels, own = tone_levels(powers, bank.front_end, hertz), targets[..., number]
        is_far = torch.nn.functional.max_pool1d(own, 3, 1, 1) == 0
        assert levels[own == 1].quantile(0.1) > levels[is_far].quantile(0.9)
    assert (targets.amin(2) == 1).any()


def test_nothing_of_a_held_out_part_is_mixed_in(bank):
    _, targets, layers = Mixer(bank, [2, 3], [2, 3])(200)
    assert targets[..., 0].max() == 0 < targets[..., 1].max()
    assert {part for layer in layers for part in bank.parts[layer.pieces].tolist()} == {2, 3}


def test_a_scene_as_sound_is_the_scene_as_powers(bank):
    powers, _, layers = Mixer(bank, [1, 2, 3], [1, 2, 3])(12, shifts=False)
    heard = bank.front_end.powers(torch.stack([waveform_of(bank, layers, scene) for scene in range(12)]))
    planned, made = (10 * relative(each).sum(2).unflatten(1, (-1, FRAMES)).mean(2).log10() for each in (powers, heard))
    assert (planned - made).abs().quantile(0.95) < 2
    assert planned.std() > 4


def test_a_clip_s_sound_is_found_by_its_level(tmp_path, sounds):
    soundfile.write(
        path := tmp_path / "x.wav", sounds.scene([(0.5, 1, "low"), (1.5, 2, "low"), (4, 4.5, "low")], 6), 16000
    )
    (found,) = with_activity([Recording("x", path, "low", "x", events=((0, np.inf, "low"),), isolated=True)])
    assert np.array([each[:2] for each in found.events]) == pytest.approx(np.array([[0.5, 2], [4, 4.5]]), abs=0.03)


def test_of_too_much_sound_the_rare_class_is_kept_whole():
    labels = ["rare"] * 3 + ["common"] * 100 + [None] * 900
    pieces = [
        Piece(Recording(str(number), None, "", ""), 1, 0, 384, [(0, 1, label)] * bool(label))
        for number, label in enumerate(labels)
    ]
    kept = [piece.events[0][2] if piece.events else None for piece in _at_most(pieces, 23, 1.0)]
    assert [kept.count(each) for each in ("rare", "common", None)] == [3, 10, 10]

import numpy as np
import pytest
import soundfile
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from asc.data.recording import Recording
from asc.features.extractor import Extractor
from asc.features.mel import Mel
from asc.store import sound_digests
from asc.store.features import FeatureStore
from asc.store.sound_digests import SoundDigest

RATE = 8000


def noise(seconds, seed=0):
    return np.random.default_rng(seed).integers(-9000, 9000, (seconds * RATE, 2), dtype=np.int16)


@given(st.lists(st.integers(1, 999), unique=True), st.integers(1, 300), st.sampled_from([301, 5000]))
def test_the_digest_does_not_depend_on_the_blocks(cuts, silent, most):
    samples = noise(1)[:1000].astype(np.float32)
    samples[:silent] = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sound_digests, "MOST_VALUES", most)
        sound = SoundDigest()
        for block in np.split(samples.T, sorted(cuts), axis=1):
            sound.add(block)
    assert sound.digests() == [xxhash.xxh3_128_hexdigest(samples[silent:].tobytes()[: 4 * most])]


@pytest.fixture
def sounds(tmp_path):
    def of(name, samples, *stretch, channels="mono", **form):
        soundfile.write(tmp_path / name, samples, RATE, **form)
        recording = Recording(name, tmp_path / name, "a", name, *stretch)
        extractor = Extractor(Mel(sample_rate=RATE, hop=160, n_bands=10), channels)
        return set(FeatureStore(extractor, tmp_path / "cache").load([recording])[1][0].sounds)

    return of


@pytest.mark.parametrize("channels", ["mono", "stereo"])
def test_lossless_copies_agree_and_other_sound_does_not(sounds, channels):
    own = sounds("a.wav", noise(2), channels=channels)
    assert len(own) == 1
    assert sounds("b.flac", noise(2), channels=channels, subtype="PCM_24") == own
    assert sounds("c.aiff", noise(2), channels=channels) == own
    assert sounds("d.wav", noise(2) / 32768, channels=channels, subtype="FLOAT") == own
    assert sounds("e.wav", noise(2, seed=1), channels=channels).isdisjoint(own)


def test_a_stretch_is_known_in_a_copy_of_its_file_and_as_a_clip(sounds):
    own = sounds("long.wav", noise(70), 10.0, 12.0)
    assert own & sounds("whole.flac", noise(70))
    assert own & sounds("elsewhere.flac", noise(70), 30.0, 31.0)
    assert own & sounds("clip.flac", noise(70)[10 * RATE : 12 * RATE])
    assert not own & sounds("other.flac", noise(70, seed=1), 10.0, 12.0)


def test_files_are_not_taken_for_copies_by_the_silence_they_begin_with(sounds, monkeypatch):
    monkeypatch.setattr(sound_digests, "MOST_VALUES", RATE)
    first, second = (np.concatenate([np.zeros_like(noise(3)), noise(1, seed)]) for seed in (0, 1))
    assert sounds("a.wav", first, 0.0, 1.0).isdisjoint(sounds("b.wav", second, 0.0, 1.0))

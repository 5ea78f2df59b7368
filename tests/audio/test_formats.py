import numpy as np
import pytest
import soundfile

from asc import audio
from asc.audio import open_audio
from tests.audio.sounds import RATE, SUFFIXES, encode, error, fault, read, remux, stretch_error, sweep

SWEEP = sweep(4)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_sound_in_blocks_of_any_size(saved, suffix, monkeypatch):
    stream = open_audio(saved[suffix])
    whole = stream.whole()
    assert (stream.rate, whole.dtype) == (RATE, np.float32)
    assert 0 <= whole.shape[1] - 4 * RATE < 1024
    assert error(whole[:, : 4 * RATE], SWEEP) < 0.1
    for decoder in (audio.sndfile, audio.reading):
        monkeypatch.setattr(decoder, "BLOCK_VALUES", 10_000)
    blocks = list(open_audio(saved[suffix]).blocks)
    assert max(block.size for block in blocks) <= 20_000
    np.testing.assert_allclose(np.concatenate(blocks, axis=1), whole, atol=1e-6)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_stretch_is_that_part_of_the_whole(saved, suffix):
    whole = open_audio(saved[suffix]).whole()
    part = open_audio(saved[suffix], 2.5, 3.0).whole()
    assert part.shape == (2, RATE // 2)
    slack = RATE // 1000 if suffix in (".webm", ".mka") else 0  # Matroska counts milliseconds
    starts = range(120_000 - slack, 120_001 + slack)
    assert min(error(part, whole[:, start : start + RATE // 2]) for start in starts) < 0.02


@pytest.mark.parametrize("suffix", [".wav", ".mp3", ".m4a", ".webm"])
def test_a_stretch_may_pass_the_end_only_by_rounding(saved, suffix):
    assert open_audio(saved[suffix], 3.0, 4.05).whole().shape[1] == pytest.approx(RATE, abs=1024)
    assert open_audio(saved[suffix], 1.0, 1.000001).whole().shape[1] == 1
    for stretch in [(3.0, 5.0), (4.5, None), (1000.0, 2000.0)]:
        assert " s long" in fault(saved[suffix], *stretch)


def test_a_flac_streamed_without_its_length_is_read(saved, tmp_path):
    content = bytearray(saved[".flac"].read_bytes())
    content[22:26] = bytes(4)
    (path := tmp_path / "piped.flac").write_bytes(content)
    np.testing.assert_array_equal(open_audio(path).whole(), open_audio(saved[".flac"]).whole())


def test_an_mp3_without_its_length_is_read_to_its_end(tmp_path):
    """The rate varies, so a guess from the first frame is far too short."""
    noise = np.random.default_rng(0).normal(0, 0.2, (RATE // 2, 2))
    soundfile.write(path := tmp_path / "a.mp3", np.concatenate([noise, np.zeros((4 * RATE, 2))]), RATE)
    content = path.read_bytes()
    path.write_bytes(content[content.index(b"\xff\xfb", 4) :])
    assert open_audio(path).whole().shape[1] == pytest.approx(4.5 * RATE, abs=3000)


def test_raw_aac_is_read(tmp_path):
    assert open_audio(encode(tmp_path / "a.aac", SWEEP)).whole().shape[1] == pytest.approx(4 * RATE, abs=3000)


@pytest.mark.parametrize("suffix", [".wav", ".mp3", ".m4a", ".au", ".aac", ".ac3"])
def test_what_is_not_audio_is_named(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    assert "no such file" in fault(path)
    path.touch()
    assert "empty" in fault(path)
    path.write_text("<html>Not found</html>" * 100)
    assert "not audio" in fault(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[("a.wv", "wavpack"), ("a.wma", "wmav2"), ("a.mp2", "mp2"), ("a.ac3", "ac3"), ("a.tta", "tta")],
        *[("a.w64", "pcm_f32le"), ("a.w64", "pcm_f64le"), ("a.w64", "pcm_s32le"), ("a.caf", "alac")],
        *[("a.ogg", "flac"), ("a.wav", "libmp3lame"), ("a.ts", "aac"), ("a.avi", "pcm_s16le")],
    ],
)
def test_other_codecs_give_the_sound(tmp_path, name, codec):
    samples, notes = read(encode(tmp_path / name, SWEEP, codec))
    assert not notes
    assert samples.shape[1] == pytest.approx(4 * RATE, abs=3000)
    expected = SWEEP[0, RATE : 2 * RATE]
    delay = np.correlate(samples[0, RATE - 3000 : 2 * RATE + 3000], expected).argmax() - 3000
    assert error(samples[0, RATE + delay : 2 * RATE + delay], expected) < 0.1


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_surround_sound_in_ogg_begins_with_left_and_right(tmp_path, subtype):
    stored = np.zeros((RATE, 6))
    stored[:, [0, 2]] = SWEEP[:, :RATE].T  # Ogg's order is left, centre, right
    soundfile.write(path := tmp_path / "a.ogg", stored, RATE, subtype=subtype)
    assert error(read(path)[0][:2, :RATE], SWEEP[:, :RATE]) < 0.1


def test_ac3_in_a_wav_that_claims_pcm_is_decoded(tmp_path):
    words = np.fromfile(encode(tmp_path / "a.spdif", sweep(8), "ac3"), "<i2")
    soundfile.write(path := tmp_path / "a.wav", words.reshape(-1, 2), RATE)
    samples, notes = read(path)
    assert error(samples, read(encode(tmp_path / "a.ac3", sweep(8)))[0]) < 0.01 and not notes
    assert max(stretch_error(path, samples, onset) for onset in (3.5, 5.6, 7)) < 0.01


def test_further_audio_tracks_are_named_once(saved, tmp_path, caplog):
    path = remux(saved[".webm"], tmp_path / "a.mkv", tracks=3)
    assert read(path)[1] == read(path, 1, 2)[1] == caplog.messages
    assert caplog.messages == [f"{path}: has 3 audio tracks; only the first was read"]


def test_gsm_in_wav_is_read_though_libsndfile_cannot_seek_in_it(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SWEEP[0, ::6], 8000, subtype="GSM610")
    whole, notes = read(path)
    assert not notes
    assert error(whole[0, :32000], SWEEP[0, ::6]) < 0.3
    assert error(read(path, 3, 3.5)[0], whole[:, 24000:28000]) < 0.01


@pytest.mark.parametrize("wrong", [".mp3", ".wav", ".m4a", ".au", ".raw", ".png", ""])
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3", ".m4a", ".webm"])
def test_the_suffix_does_not_matter(saved, tmp_path, suffix, wrong):
    (path := tmp_path / f"a{wrong}").write_bytes(saved[suffix].read_bytes())
    samples, notes = read(path)
    assert not notes
    np.testing.assert_allclose(samples, read(saved[suffix])[0], atol=1e-4)


@pytest.mark.parametrize("suffix", [".m4a", ".mka", ".aac", ".wma"])
def test_tags_need_not_be_utf8(tmp_path, suffix):
    path = encode(tmp_path / f"a{suffix}", SWEEP, title="cafe", **{"write_id3v2": "1"} if suffix == ".aac" else {})
    expected, content = read(path)[0], path.read_bytes()
    old, new = (b"c\0a\0f\0e\0", b"c\0a\0\0\xdce\0") if suffix == ".wma" else (b"cafe", b"caf\xe9")
    assert old in content
    (path := tmp_path / f"b{suffix}").write_bytes(content.replace(old, new))
    np.testing.assert_array_equal(read(path)[0], expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_length_is_known_on_opening(saved, suffix):
    assert open_audio(saved[suffix], 0, 0.05).seconds == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize("suffix", [".m4a", ".m3u8", ".ffconcat", ".ts", ""])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile {name}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{path}\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nfile:{path}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, text, suffix):
    monkeypatch.chdir(tmp_path)
    other = encode(tmp_path / "b.aac", SWEEP)
    (path := tmp_path / f"a{suffix}").write_text(text.format(name=other.name, path=other))
    assert "not audio" in fault(path)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(0), 8000, "no samples"),
        (np.array([0, np.nan, 0]), 8000, "NaN"),
        (np.array([0, -np.inf, 0]), 8000, "infinite"),
        (np.zeros(10), 10, "10 Hz"),
        (np.zeros(10), 2_000_000, "2000000 Hz"),
        (np.zeros((10, 200)), 8000, "200 channels"),
    ],
)
def test_unusable_content_is_named(tmp_path, samples, rate, cause):
    soundfile.write(path := tmp_path / "a.wav", samples, rate, subtype="FLOAT")
    assert cause in fault(path)


@pytest.mark.real_data
def test_files_from_real_programs_are_read(real_data):
    paths = [path for path in (real_data / "formats").rglob("*") if audio.is_recording(path)]
    assert len(paths) == 48
    for path in paths:
        if path.stem.endswith(("36bit", "45bit", "53bit")):
            assert "export it again" in fault(path)
        else:
            samples, notes = read(path)
            assert np.abs(samples).max() < 2 and not notes, path


def test_stretches_of_an_mp3_at_a_low_rate_print_nothing(tmp_path, capfd):
    sound = np.random.default_rng(0).normal(0, 0.1, 20 * 16000)
    soundfile.write(path := tmp_path / "a.mp3", sound, 16000, bitrate_mode="CONSTANT", compression_level=0.8)
    whole = read(path)[0]
    for start in range(16000, 300_000, 7000):
        np.testing.assert_allclose(
            read(path, start / 16000, start / 16000 + 0.5)[0], whole[:, start:][:, :8000], atol=1e-4
        )
    assert not capfd.readouterr().err

import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asc import audio
from asc.audio import Stream, open_audio
from asc.errors import UserError

RATE = 48000
CODECS = {".m4a": "aac", ".webm": "libopus", ".mka": "flac", ".aac": "aac", ".mp3": "libmp3lame"}
SUFFIXES = [".wav", ".rf64", ".w64", ".aiff", ".au", ".caf", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".webm", ".mka"]


@pytest.fixture(scope="module")
def sweep():
    """Four seconds of stereo in which no two moments are alike."""
    times = np.arange(4 * RATE) / RATE
    return np.stack([0.5 * np.sin(2 * np.pi * (200 + 100 * times) * times), 0.2 * np.sin(2 * np.pi * 700 * times)])


def encode(path, samples, **options):
    with av.open(str(path), "w", options=options) as container:
        track = container.add_stream(CODECS[path.suffix], rate=RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32), format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*track.encode(frame), *track.encode(None)])
    return path


@pytest.fixture(scope="module")
def saved(sweep, tmp_path_factory):
    paths = {suffix: tmp_path_factory.mktemp("formats") / f"a é{suffix}" for suffix in SUFFIXES}
    for suffix, path in paths.items():
        if suffix in audio.CONTAINER_SUFFIXES:
            encode(path, sweep, **{"movflags": "faststart"} if suffix == ".m4a" else {})
        else:
            soundfile.write(path, sweep.T, RATE, **{"format": "OGG", "subtype": "OPUS"} if suffix == ".opus" else {})
    return paths


def fault(path, *stretch):
    with pytest.raises(UserError) as caught:
        open_audio(path, *stretch).whole()
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value).removeprefix(str(path))


def error(samples, expected):
    return np.linalg.norm(samples - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_sound_in_blocks_of_any_size(saved, sweep, suffix, monkeypatch):
    stream = open_audio(saved[suffix])
    whole = stream.whole()
    assert (stream.rate, whole.dtype) == (RATE, np.float32)
    assert 0 <= whole.shape[1] - 4 * RATE < 1024
    assert error(whole[:, : 4 * RATE], sweep) < 0.1
    for decoder in (audio.sndfile, audio.ffmpeg):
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


@pytest.mark.parametrize("share", [0.001, 0.6, 0.9])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cut_off_file_is_refused(saved, tmp_path, suffix, share):
    content = saved[suffix].read_bytes()
    (path := tmp_path / f"cut{suffix}").write_bytes(content[: int(len(content) * share)])
    assert "cut off" in fault(path)


def test_a_cut_off_wav_is_refused_behind_much_metadata(saved, tmp_path):
    content = saved[".wav"].read_bytes()
    chunks = (b"note" + struct.pack("<I", 4) + b"text") * 90
    content = b"RIFF" + struct.pack("<I", len(content) + len(chunks) - 8) + content[8:36] + chunks + content[36:]
    (path := tmp_path / "a.wav").write_bytes(content)
    assert open_audio(path).whole().shape == (2, 4 * RATE)
    path.write_bytes(content[:100_000])
    assert "cut off" in fault(path)


@pytest.mark.parametrize("sizes", [(0xFFFFFFFF, 0xFFFFFFFF), (0x7FFFF024, 0x7FFFF000), (36, 0), (0, 0), (8, 0)])
def test_a_wav_streamed_without_its_length_is_read(saved, tmp_path, sizes):
    content = bytearray(saved[".wav"].read_bytes())
    content[4:8], content[40:44] = (struct.pack("<I", size) for size in sizes)
    (path := tmp_path / "piped.wav").write_bytes(content)
    np.testing.assert_array_equal(open_audio(path).whole(), open_audio(saved[".wav"]).whole())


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


def test_raw_aac_is_read(sweep, tmp_path):
    assert open_audio(encode(tmp_path / "a.aac", sweep)).whole().shape[1] == pytest.approx(4 * RATE, abs=3000)


@pytest.mark.parametrize("suffix", [".wav", ".mp3", ".m4a"])
def test_what_is_not_audio_is_named(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    assert "no such file" in fault(path)
    path.touch()
    assert "empty" in fault(path)
    path.write_text("<html>Not found</html>" * 100)
    assert "not audio" in fault(path)


def test_a_playlist_is_not_followed(saved, tmp_path):
    (tmp_path / "b.wav").write_bytes(saved[".wav"].read_bytes())
    (path := tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile b.wav\n")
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
        if path.stem.endswith(("36bit", "45bit", "53bit", "5S-64bit")):
            assert "export it again" in fault(path)
        else:
            assert np.abs(open_audio(path).whole()).max() < 2, path


def in_blocks(length, block):
    samples = np.arange(length, dtype=np.float32)[None]
    return Stream(10.3, iter(np.split(samples, range(block, length, block), axis=1)))


@given(st.integers(1, 3000), st.integers(1, 700))
def test_windows_tile_the_stream_whatever_its_blocks(length, block):
    windows = list(in_blocks(length, block).windows(30, 60))
    assert [onset for onset, _ in windows] == [onset for onset, _ in in_blocks(length, length).windows(30, 60)]
    assert np.concatenate([samples[0] for _, samples in windows]).tolist() == list(range(length))
    assert all(abs(onset - 30 * number) <= 0.5 / 10.3 for number, (onset, _) in enumerate(windows))


@pytest.mark.parametrize("block", [1, 617, 618, 619])
def test_a_minute_is_whole_and_a_sample_more_is_cut(block):
    assert [len(list(in_blocks(length, block).windows(30, 60))) for length in (618, 619)] == [1, 2]


@given(st.integers(1, 3000), st.integers(1, 700))
def test_overlapping_windows_cover_the_stream_without_drift(length, block):
    windows = list(in_blocks(length, block).overlapping(9.6, 4.8))
    for number, (onset, samples) in enumerate(windows):
        assert samples[0, 0] == round(onset * 10.3) == round(number * 4.8 * 10.3)
        assert (np.diff(samples) == 1).all()
    assert all(samples.shape[1] == 99 for _, samples in windows[:-1])
    assert windows[-1][1][0, -1] == length - 1

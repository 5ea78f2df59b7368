"""Files that hold more or less than their header states."""

import re
import struct

import numpy as np
import pytest

from asc.audio import open_audio
from tests.audio.sounds import RATE, SUFFIXES, encode, error, fault, read, remux, stretch_error, sweep

SECOND = 4 * RATE  # bytes


def lengths(path, notes):
    (note,) = notes
    stated, held = re.match(rf"{re.escape(str(path))}: states (\S+) s but holds (\S+) s", note).groups()
    return float(stated), float(held)


def restate(source, path, size, whole=None, tail=b""):
    """A copy whose header states `size` bytes of sound."""
    content = bytearray(source.read_bytes())
    place, form, extra = {
        ".wav": (40, "<I", 0),
        ".rf64": (28, "<Q", 0),
        ".aiff": (content.find(b"SSND") + 4, ">I", 8),
        ".au": (8, ">I", 0),
        ".w64": (content.find(b"data") + 16, "<Q", 24),
        ".caf": (content.find(b"data") + 4, ">Q", 4),
    }[source.suffix]
    struct.pack_into(form, content, place, size + extra)
    if source.suffix in (".wav", ".aiff"):
        struct.pack_into(form, content, 4, size + place if whole is None else whole)
    if source.suffix == ".aiff":
        struct.pack_into(form, content, content.find(b"COMM") + 10, size // 4)
    path.write_bytes(content + tail)
    return path


def metadata(order):
    chunks = [(b"LIST", b"INFOISFT\4\0\0\0asc\0"), (b"bext", b"x" * 603), (b"id3 ", b"ID3\3\0" + b"\x7f" * 3000)]
    return b"".join(name + struct.pack(f"{order}I", len(body)) + body + bytes(len(body) % 2) for name, body in chunks)


@pytest.mark.parametrize("seconds", [0, 1, 3.9, 8])
@pytest.mark.parametrize(
    ("suffix", "tail"),
    [(suffix, b"") for suffix in (".wav", ".rf64", ".aiff", ".au", ".w64", ".caf")]
    + [(".wav", metadata("<")), (".rf64", metadata("<")), (".aiff", metadata(">"))],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_all_the_sound_and_nothing_else_is_read_whatever_the_header_states(saved, tmp_path, suffix, tail, seconds):
    path = restate(saved[suffix], tmp_path / f"a{suffix}", round(seconds * SECOND), tail=tail)
    expected = read(saved[suffix])[0]
    assert stretch_error(path, expected, 3.25) == 0
    samples, notes = read(path)
    np.testing.assert_array_equal(samples, expected)
    assert lengths(path, notes) == (seconds, 4) if seconds else not notes
    assert open_audio(path).seconds == pytest.approx(4, abs=0.001)


@pytest.mark.parametrize(
    ("whole", "size"),
    [(0xFFFFFFFF, 0xFFFFFFFF), (0x7FFFF024, 0x7FFFF000), (0, 0), (8, 0), (36, 4 * SECOND), (0, 4 * SECOND)],
)
def test_a_wav_streamed_without_its_length_is_read(saved, tmp_path, whole, size):
    samples, notes = read(restate(saved[".wav"], tmp_path / "piped.wav", size, whole))
    np.testing.assert_array_equal(samples, read(saved[".wav"])[0])
    assert not notes


@pytest.mark.parametrize("tail", [metadata("<"), metadata("<")[:2000], bytes(4096), b"end of file\n"], ids=range(4))
def test_what_follows_a_whole_wav_is_not_sound(saved, tmp_path, tail):
    samples, notes = read(restate(saved[".wav"], tmp_path / "a.wav", 4 * SECOND, tail=tail))
    np.testing.assert_array_equal(samples, read(saved[".wav"])[0])
    assert not notes


@pytest.mark.parametrize("factor", [0.25, 2])
@pytest.mark.parametrize("suffix", [".flac", ".mp3", ".mka"])
def test_a_compressed_file_is_read_whatever_its_header_states(saved, tmp_path, suffix, factor):
    content = bytearray(saved[suffix].read_bytes())
    place, form = {
        ".flac": (22, ">I"),
        ".mp3": (content.find(b"Xing") + 8, ">I"),
        ".mka": (content.find(b"\x44\x89\x88") + 3, ">d"),
    }[suffix]
    struct.pack_into(form, content, place, int(struct.unpack_from(form, content, place)[0] * factor))
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    samples, notes = read(path)
    assert lengths(path, notes) == pytest.approx((4 * factor, 4), abs=0.1)
    assert stretch_error(path, samples, 3.25, slack=48) < 1e-3
    assert error(samples[:, : RATE // 2], read(saved[suffix], 0, 0.5)[0]) < 1e-3


@pytest.mark.parametrize("share", [0.6, 0.9])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cut_off_file_is_read_and_named_once(saved, tmp_path, caplog, suffix, share):
    content = saved[suffix].read_bytes()
    (path := tmp_path / f"cut{suffix}").write_bytes(content[: int(len(content) * share)])
    assert not read(path, 0, 0.05)[1] and not caplog.messages
    samples, notes = read(path)
    assert error(samples[:, :-2000], read(saved[suffix])[0][:, : samples.shape[1] - 2000]) < 1e-3
    assert read(path)[1] == notes == caplog.messages
    assert caplog.records[0].name == "asc.audio"
    assert notes[0].startswith(f"{path}: ") and "cut off" in notes[0]
    if suffix not in (".ogg", ".opus"):  # which state no length
        assert lengths(path, notes) == pytest.approx((4, samples.shape[1] / RATE), abs=0.05)
    assert " s long" in fault(path, 3.95, 4)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_that_is_cut_off_in_its_header_is_refused(saved, tmp_path, suffix):
    (path := tmp_path / f"cut{suffix}").write_bytes(saved[suffix].read_bytes()[:22])
    assert "cut off" in fault(path)


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".opus", ".mp3", ".m4a", ".webm", ".mka"])
def test_reading_goes_on_after_damage(saved, tmp_path, suffix):
    content = bytearray(saved[suffix].read_bytes())
    middle = len(content) * 5 // 9
    content[middle : middle + 1000] = np.random.default_rng(0).bytes(1000)
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    samples, notes = read(path)
    assert len(notes) == 1 and "damaged" in notes[0]
    whole = read(saved[suffix])[0]
    assert error(samples[:, :9600], whole[:, :9600]) < 1e-3
    assert 2 * RATE < samples.shape[1] <= whole.shape[1]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libopus"), ("a.mkv", "aac"), ("a.mp4", "aac"), ("a.avi", "ac3")]
)
def test_a_video_is_named_when_cut_off_but_not_when_its_sound_ends_first(tmp_path, name, codec):
    path = encode(
        tmp_path / name, sweep(4), codec, video_seconds=6, **{"movflags": "faststart"} if "mp4" in name else {}
    )
    samples, notes = read(path)
    assert samples.shape[1] == pytest.approx(4 * RATE, abs=3000) and not notes
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    stated, held = lengths(path, read(path)[1])
    assert stated > 3.9 and 1 < held < 3


@pytest.mark.parametrize("open_clusters", [False, True])
def test_a_browsers_webm_states_no_length_and_is_named_when_cut_off(tmp_path, open_clusters):
    content = encode(tmp_path / "a.webm", sweep(4), video_seconds=4, live="1").read_bytes()
    if open_clusters:
        content, count = re.subn(rb"(\x1f\x43\xb6\x75)([\x40-\x7f].|\x20..)", b"\\1\xff", content, flags=re.DOTALL)
        assert count
    (path := tmp_path / "whole.webm").write_bytes(content)
    samples, notes = read(path)
    assert samples.shape[1] == pytest.approx(4 * RATE, abs=1000) and not notes
    (path := tmp_path / "cut.webm").write_bytes(content[: len(content) * 2 // 3])
    assert "cut off" in read(path)[1][0]


def test_a_cut_off_mxf_is_named(tmp_path):
    content = encode(tmp_path / "a.mxf", sweep(4)[:1], "pcm_s16le", form="mxf_opatom").read_bytes()
    assert not read(tmp_path / "a.mxf")[1]
    (path := tmp_path / "cut.mxf").write_bytes(content[: len(content) // 2])
    assert lengths(path, read(path)[1]) == pytest.approx((4, 2), abs=0.1)


def test_the_length_of_a_streamed_file_is_known_on_opening(tmp_path):
    assert open_audio(encode(tmp_path / "a.webm", sweep(4), live="1"), 0, 0.05).seconds == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize("suffix", [".opus", ".webm"])
def test_a_file_saved_from_the_middle_of_a_broadcast_is_as_long_as_its_sound(saved, tmp_path, suffix):
    path = remux(saved[suffix], tmp_path / f"a{suffix}", lambda time: time + 100)
    assert open_audio(path).seconds == pytest.approx(4, abs=0.05)
    assert not read(path)[1]


def test_a_stretch_after_the_files_last_time_is_refused_though_more_samples_decode(saved, tmp_path):
    path = remux(saved[".webm"], tmp_path / "a.webm", lambda time: time * 0.9)
    assert read(path)[0].shape[1] > 3.9 * RATE
    assert " s long" in fault(path, 3.8, 3.9)


def test_joined_wavs_that_were_streamed_are_not_called_damaged(saved, tmp_path):
    content = restate(saved[".wav"], tmp_path / "a.wav", 0xFFFFFFFF, 0xFFFFFFFF).read_bytes()
    (path := tmp_path / "b.wav").write_bytes(content * 2)
    samples, notes = read(path)
    assert samples.shape[1] == 8 * RATE and not notes

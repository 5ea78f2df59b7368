import struct

import av
import numpy as np
import pytest

from asc.audio import ffmpeg, open_audio
from tests.audio.sounds import RATE, SUFFIXES, encode, error, read, save, stretch_error, sweep

NOISE = np.random.default_rng(0).bytes(20_000)  # like a picture, it holds what looks like the start of a frame
ID3 = b"ID3\3\0\0\0\1\x1c\x20" + NOISE
ID3V1 = b"TAG" + b"title".ljust(125, b"\0")
APE = NOISE + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(NOISE) + 32, 1, 0)


def join(path, *pieces):
    path.write_bytes(b"".join(piece if isinstance(piece, bytes) else piece.read_bytes() for piece in pieces))
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_joined_files_are_read_one_after_the_other(saved, tmp_path, suffix):
    pieces = [saved[suffix], save(tmp_path / f"b{suffix}", sweep(3, 900)), saved[suffix]]
    path = join(tmp_path / f"joined{suffix}", *pieces)
    expected = np.concatenate([read(piece)[0] for piece in pieces], axis=1)
    slack = RATE // 1000 if suffix in (".webm", ".mka") else 0
    for onset in (9.5, 3.75, 6.0, 2.5):  # before the whole is read, so that nothing is known of it
        assert stretch_error(path, expected, onset, slack=slack) < 0.03
    whole, notes = read(path)
    assert error(whole, expected) < 0.01
    assert open_audio(path, 0, 0.05).seconds == pytest.approx(11, abs=0.1)
    if suffix in (".ogg", ".opus"):  # a chain is a proper Ogg file
        assert not notes
    else:
        assert len(notes) == 1 and "states 4.0" in notes[0] and "holds 11.0" in notes[0]


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".wav"])
@pytest.mark.parametrize(("before", "after"), [(ID3, b""), (b"", ID3V1), (ID3, APE + ID3V1), (b"", ID3)], ids=range(4))
def test_tags_are_never_sound(saved, tmp_path, suffix, before, after):
    expected = read(saved[suffix])[0]
    single = join(tmp_path / f"a{suffix}", before, saved[suffix], after)
    samples, notes = read(single)
    assert error(samples, expected) < 1e-4 and not notes
    assert error(read(join(tmp_path / f"b{suffix}", single, single))[0], np.tile(expected, 2)) < 1e-4


@pytest.mark.parametrize("suffix", [".mp3", ".ogg", ".flac", ".wav", ".aac", ".ac3"])
def test_a_later_part_keeps_its_pitch_and_level_at_another_rate_in_mono(tmp_path, suffix):
    tone = 0.4 * np.sin(2 * np.pi * 1000 * np.arange(96000) / 32000)[None]
    pieces = save(tmp_path / f"a{suffix}", sweep(2)), save(tmp_path / f"b{suffix}", tone, 32000)
    samples, _ = read(join(tmp_path / f"joined{suffix}", *pieces))
    assert samples.shape == (2, pytest.approx(5 * RATE, abs=5000))
    spectrum = np.abs(np.fft.rfft(samples[:, 3 * RATE : 4 * RATE])) * 2 / RATE
    assert spectrum.argmax(1).tolist() == [1000, 1000]
    assert spectrum.max(1) == pytest.approx(0.4, abs=0.03)


def test_a_part_that_cannot_be_decoded_is_named(saved, tmp_path):
    path = join(tmp_path / "a.ogg", saved[".ogg"], saved[".ogg"].read_bytes()[:200], saved[".ogg"])
    samples, notes = read(path)
    assert samples.shape[1] >= 4 * RATE and len(notes) == 1


@pytest.fixture(scope="module")
def long_sweep():
    return sweep(60, rate=16000)[:1] + np.random.default_rng(0).normal(0, 0.002, 60 * 16000)


@pytest.mark.parametrize("kind", ["plain.mp3", "bare.mp3", "twice.mp3", "twice.ogg", "twice.flac", "plain.aac"])
def test_many_stretches_cost_one_pass(tmp_path, monkeypatch, long_sweep, kind):
    path = tmp_path / kind
    if kind == "bare.mp3":
        encode(path, long_sweep, "libmp3lame", 16000, write_xing="0")
    else:
        save(path, long_sweep, 16000)
    if kind.startswith("twice"):
        join(path, path, path)
    whole = read(join(tmp_path / f"copy{path.suffix}", path))[0]
    decoded, decode = [], ffmpeg.Track._decode
    monkeypatch.setattr(ffmpeg.Track, "_decode", lambda *arguments: decoded.extend(got := decode(*arguments)) or got)
    onsets = np.random.default_rng(0).uniform(whole.shape[1] / 16000 - 25, whole.shape[1] / 16000 - 1, 20)
    assert max(stretch_error(path, whole, onset, 16000) for onset in onsets) < 0.02
    assert 20 * 8000 < sum(frame.samples for frame in decoded) < whole.shape[1] + 20 * 12 * 16000


@pytest.mark.parametrize("suffix", [".ogg", ".opus", ".flac", ".mp3"])
@pytest.mark.parametrize("shift", [0, 0.02, -0.3])
def test_a_copy_that_was_trimmed_without_decoding_is_read(tmp_path, suffix, shift):
    """`shift` is where its first packet lands, which depends on how the trimming was asked for."""
    source = save(tmp_path / f"a{suffix}", sweep(12)[:1])
    path = tmp_path / f"trimmed{suffix}"
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        track = new.add_stream_from_template(old.streams[0])
        packets = [packet for packet in old.demux() if packet.size and 2 <= packet.pts * packet.time_base < 11]
        origin = packets[0].pts - round(shift * RATE)
        for packet in packets:
            packet.stream, packet.pts, packet.dts = track, packet.pts - origin, packet.pts - origin
            new.mux(packet)
    whole, notes = read(path)
    assert whole.shape[1] / RATE == pytest.approx(9, abs=0.1)
    assert max(stretch_error(path, whole, onset) for onset in (1.5, 8)) < 0.02
    assert suffix != ".flac" or "states 12.00 s" in notes[0]


def test_a_stretch_does_not_depend_on_what_was_read_before(tmp_path):
    path = encode(tmp_path / "a.aac", np.random.default_rng(0).normal(0, 0.1, (1, 8 * RATE)))
    first = read(path, 6, 7)[0]
    read(path)
    np.testing.assert_array_equal(read(path, 6, 7)[0], first)


def test_a_stretch_in_the_last_page_of_an_ogg_file_is_exact(tmp_path):
    path = save(tmp_path / "a.ogg", sweep(7.7))
    assert stretch_error(path, read(path)[0], 7.15) < 1e-6


@pytest.mark.parametrize("second", [".wav", ".flac", ".ogg", ".mp3", ".m4a", ".webm"])
@pytest.mark.parametrize("first", [".wav", ".flac", ".ogg", ".mp3", ".m4a", ".webm"])
def test_parts_may_differ_in_format(saved, tmp_path, first, second):
    """As after `cat *.mp3`, where one of them is an M4A in truth."""
    pieces = [saved[first], saved[second], saved[first]]
    expected = np.concatenate([read(piece)[0] for piece in pieces], axis=1)
    assert error(read(join(tmp_path / "a.mp3", *pieces))[0], expected) < 0.01


def test_flac_frames_that_were_joined_under_one_header_are_read(saved, tmp_path):
    """FFmpeg's concat makes these. With parts of one length, the last frame is the one that the header expects."""
    content = saved[".flac"].read_bytes()
    samples, notes = read(join(tmp_path / "a.flac", content, content[content.index(b"\xff\xf8", 42) :]))
    np.testing.assert_array_equal(samples, np.tile(read(saved[".flac"])[0], 2))
    assert "states 4.00 s but holds 8.00 s" in notes[0]


def test_a_short_flac_at_another_rate_is_found_after_a_long_one(saved, tmp_path):
    short = save(tmp_path / "b.flac", sweep(1, rate=8000), 8000)
    assert read(join(tmp_path / "a.flac", saved[".flac"], short))[0].shape[1] == pytest.approx(5 * RATE, abs=100)


@pytest.mark.parametrize("live", ["0", "1"])
@pytest.mark.parametrize("share", [0.6, 1])
def test_a_webm_is_found_after_one_that_is_streamed_or_cut_off(saved, tmp_path, live, share):
    content = encode(tmp_path / "a.webm", sweep(4), live=live).read_bytes()
    first = join(tmp_path / "b.webm", content[: round(share * len(content))])
    expected = np.concatenate([read(first)[0], read(saved[".webm"])[0]], axis=1)
    path = join(tmp_path / "c.webm", first, saved[".webm"])
    assert error(read(path)[0], expected) < 0.01
    assert stretch_error(path, expected, 5.5, slack=48) < 0.03

"""Making and reading the files of the audio tests."""

import av
import numpy as np
import pytest
import soundfile

from asc.audio import open_audio
from asc.errors import UserError

RATE = 48000
CODECS = {".m4a": "aac", ".webm": "libopus", ".mka": "flac", ".aac": "aac", ".wma": "wmav2", ".ac3": "ac3"}
SUFFIXES = [".wav", ".rf64", ".w64", ".aiff", ".au", ".caf", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".webm", ".mka"]


def sweep(seconds, pitch=200, rate=RATE):
    """Stereo in which no two moments are alike."""
    times = np.arange(round(seconds * rate)) / rate
    return np.stack([0.5 * np.sin(2 * np.pi * (pitch + 20 * times) * times), 0.2 * np.sin(2 * np.pi * 700 * times)])


def encode(path, samples, codec=None, rate=RATE, *, title=None, video_seconds=0, form=None, **options):
    """Write with FFmpeg."""
    layout = "stereo" if len(samples) == 2 else "mono"
    with av.open(str(path), "w", form, options=options) as container:
        container.metadata.update({"title": title} if title else {})
        track = container.add_stream(codec or CODECS[path.suffix], rate=rate, layout=layout)
        track.codec_context.bit_rate = 64000 * len(samples)
        packets = []
        if video_seconds:
            video = container.add_stream("libvpx" if path.suffix == ".webm" else "mpeg4", rate=5, width=16, height=16)
            for number in range(5 * video_seconds):
                picture = av.VideoFrame.from_ndarray(np.full((16, 16, 3), number, np.uint8))
                picture.pts = number
                packets += video.encode(picture)
            packets += video.encode(None)
        for start in range(0, samples.shape[1], 4800):
            frame = av.AudioFrame.from_ndarray(samples[:, start : start + 4800].astype(np.float32), "fltp", layout)
            frame.sample_rate, frame.pts = rate, start
            packets += track.encode(frame)
        container.mux(sorted([*packets, *track.encode(None)], key=lambda packet: packet.pts * packet.time_base))
    return path


def save(path, samples, rate=RATE):
    """Write as the suffix says, with libsndfile where it can."""
    if path.suffix in CODECS:
        return encode(path, samples, rate=rate, **{"movflags": "faststart"} if path.suffix == ".m4a" else {})
    form = {"format": "OGG", "subtype": "OPUS"} if path.suffix == ".opus" else {}
    with soundfile.SoundFile(path, "w", rate, len(samples), **form) as file:
        for start in range(0, samples.shape[1], rate):  # its Vorbis encoder takes a whole write on the stack
            file.write(samples[:, start : start + rate].T)
    return path


def remux(source, path, times=lambda time: time, tracks=1):
    """Copy the packets without decoding them, to other times or to several tracks."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        copies = [new.add_stream_from_template(old.streams[0]) for _ in range(tracks)]
        for packet in [packet for packet in old.demux() if packet.size]:
            for track in copies:
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base, copy.duration = track, packet.time_base, packet.duration
                copy.pts = copy.dts = round(times(packet.pts * packet.time_base) / packet.time_base)
                new.mux(copy)
    return path


def read(path, *stretch):
    stream = open_audio(path, *stretch)
    return stream.whole(), stream.notes


def fault(path, *stretch):
    with pytest.raises(UserError) as caught:
        read(path, *stretch)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value).removeprefix(str(path))


def error(samples, expected):
    return np.linalg.norm(samples - expected) / np.linalg.norm(expected)


def stretch_error(path, whole, onset, rate=RATE, slack=0):
    """How far half a second from `onset` is from that part of the whole, which may lie `slack` samples beside."""
    part, first = read(path, onset, onset + 0.5)[0], round(onset * rate)
    return min(error(part, whole[:, start : start + rate // 2]) for start in range(first - slack, first + slack + 1))

import os
from pathlib import Path

import numpy as np
import pytest

from asc.audio import is_recording
from tests.audio.sounds import SUFFIXES, encode, sweep


def test_known_suffixes_decide_without_the_file():
    assert all(is_recording(Path(f"a.{suffix}")) for suffix in ("WAV", "wv", "wma", "mp2", "ac3", "avi", "npy"))
    assert not is_recording(Path("missing.xyz"))


@pytest.mark.parametrize("name", [".a.wav", "._a.mp3", "a.txt", "a.TextGrid", "a.m3u8", "a.wav.reapeaks", "model.pt"])
def test_hidden_files_and_other_kinds_are_never_recordings(saved, tmp_path, name):
    (path := tmp_path / name).write_bytes(saved[".wav"].read_bytes())
    assert not is_recording(path)


@pytest.mark.parametrize("name", ["take", "take.001", "take.dat"])
def test_other_names_go_by_the_content(saved, tmp_path, name):
    sources = [saved[suffix] for suffix in SUFFIXES] + [
        encode(tmp_path / f"a.{end}", sweep(1)) for end in ("aac", "ac3")
    ]
    for source in sources:
        (path := tmp_path / name).write_bytes(source.read_bytes())
        assert is_recording(path), source


def test_text_and_random_bytes_are_not_recordings(tmp_path):
    generator = np.random.default_rng(0)
    texts = ["LICENSE\n" * 500, "0.5\t1.5\tdog\n" * 500, "a: 200+10/50\nNOW a\n+00:00:05 a\n"]
    contents = [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16")]
    contents += [generator.bytes(size) for size in (0, 1, 100, 3000, 50_000) for _ in range(10)]
    contents += [bytes([value]) * 5000 for value in range(0, 256, 4)]
    for content in contents:
        (path := tmp_path / "unknown").write_bytes(content)
        assert not is_recording(path), content[:20]


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_folders_and_pipes_are_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert not is_recording(tmp_path / "pipe") and not is_recording(tmp_path)

import os

import pytest

from asc.data import paths
from asc.data.paths import find_recordings, identical_files, locate
from asc.errors import UserError


def test_spellings_of_one_path_get_one_id(tmp_path):
    for name in ["a/b.wav", "a\\b.wav", "./a//b.wav", "c/../a/b.wav", str(tmp_path / "a/b.wav")]:
        assert locate(tmp_path, name) == ("a/b.wav", tmp_path / "a/b.wav")


def test_a_file_whose_accents_are_stored_apart_is_found(tmp_path):
    (tmp_path / "cafe\u0301.wav").touch()
    name, path = locate(tmp_path, "café.wav")
    assert path.exists()
    assert list(find_recordings(tmp_path)) == [name] == ["café.wav"]


def test_only_files_that_agree_in_their_samples_are_read_whole(tmp_path, monkeypatch):
    silence = bytes(200_000)
    contents = {"a": silence, "copy": silence, "last byte": silence[:-1] + b"x", "empty": b"", "empty too": b""}
    contents |= {f"noise {n}": bytes([n]) * len(silence) for n in range(1, 9)}
    contents |= {f"padded {n}": bytes([n]) * 4000 + silence[4000:] for n in range(1, 9)}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    read = []
    monkeypatch.setattr(paths, "content_digest", lambda path: read.append(path.name) or path.read_bytes())
    assert identical_files(tmp_path / name for name in contents) == [[tmp_path / "a", tmp_path / "copy"]]
    assert read == ["a", "copy", "last byte"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/a.wav").touch()
    (tmp_path / "data/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/up").symlink_to(tmp_path / "data")
    assert list(find_recordings(tmp_path / "data")) == ["dog/a.wav"]


def test_a_name_in_another_encoding_is_refused(tmp_path):
    try:
        (tmp_path / os.fsdecode(b"caf\xe9.wav")).touch()
    except OSError:
        pytest.skip("this file system holds only UTF-8 names")
    with pytest.raises(UserError, match="not UTF-8"):
        find_recordings(tmp_path)


def test_a_folder_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "MOST_FILES", 2)
    for name in "abc":
        (tmp_path / name).touch()
    with pytest.raises(UserError, match="the limit"):
        find_recordings(tmp_path)

import os

import pytest

from asc.data import paths
from asc.data.paths import find_recordings, locate
from asc.errors import UserError


def test_spellings_of_one_path_get_one_id(tmp_path):
    for name in ["a/b.wav", "a\\b.wav", "./a//b.wav", "c/../a/b.wav", str(tmp_path / "a/b.wav")]:
        assert locate(tmp_path, name) == ("a/b.wav", tmp_path / "a/b.wav")


def test_a_file_whose_accents_are_stored_apart_is_found(tmp_path):
    (tmp_path / "cafe\u0301.wav").touch()
    name, path = locate(tmp_path, "café.wav")
    assert path.exists()
    assert list(find_recordings(tmp_path)) == [name] == ["café.wav"]


def test_folders_past_the_depth_limit_are_refused(tmp_path):
    (tmp_path / ("a/" * 102)).mkdir(parents=True)
    with pytest.raises(UserError, match="over 100 deep"):
        find_recordings(tmp_path)


def test_a_dead_link_is_found_so_that_it_gets_named(tmp_path):
    (tmp_path / "dog").symlink_to(tmp_path / "unplugged")
    assert list(find_recordings(tmp_path)) == ["dog"]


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

import pytest

from tests.audio.sounds import SUFFIXES, save, sweep


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Four seconds in each format, by suffix."""
    folder = tmp_path_factory.mktemp("formats")
    return {suffix: save(folder / f"a é{suffix}", sweep(4)) for suffix in SUFFIXES}

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from asc.data.generated import generated


class Writer:
    calls = 0

    def __call__(self, folder):
        self.calls += 1
        (folder / "inner").mkdir()
        (folder / "inner/a").write_text("first")
        (folder / "b").write_text("second")


def test_jobs_that_ask_at_once_write_once(tmp_path):
    write, barrier = Writer(), Barrier(4)

    def ask(_):
        barrier.wait()
        return (generated(tmp_path / "made", write) / "inner/a").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == ["first"] * 4
    assert write.calls == 1


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("sec")])
def test_a_missing_or_cut_file_is_redone_and_the_others_stay(tmp_path, damage):
    folder = generated(tmp_path / "made", Writer())
    inode = (folder / "inner/a").stat().st_ino
    damage(folder / "b")
    generated(folder, Writer())
    assert (folder / "b").read_text() == "second"
    assert (folder / "inner/a").stat().st_ino == inode


def test_an_interrupted_write_leaves_nothing_to_be_used(tmp_path):
    def interrupted(folder):
        (folder / "b").write_text("sec")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generated(tmp_path / "made", interrupted)
    assert not list(tmp_path.rglob("b"))
    assert (generated(tmp_path / "made", Writer()) / "b").read_text() == "second"

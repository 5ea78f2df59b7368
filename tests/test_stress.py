"""Whatever stops a job, nothing finished is lost, and repeating the command gives the undisturbed result."""

import builtins
import errno
import io
import os
import random
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import asc.data.demo
import asc.data.mixture_sources
from asc.cli.main import main
from asc.data.mixtures import mixtures
from asc.models.saved import load_models

SMALL = ["model=tnmf_as", "model.n_components=4", "trainer.max_epochs=1"]


@pytest.fixture(scope="module")
def data(tmp_path_factory, write_tones):
    return write_tones(tmp_path_factory.mktemp("data"), {"a": 3, "b": 3})


def train_in(place, data, *arguments):
    folders = [f"data.root={data}", f"cache_dir={place / 'cache'}", f"output_dir={place / 'runs'}"]
    return main(["train", *SMALL, *folders, *arguments])


def files(folder, pattern="*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def outcome(place):
    """The names of the runs' files, and the bytes of those that hold no time. A shared stage logs no curve."""
    runs = {path: content for path, content in files(place / "runs").items() if path.parts[0] != ".locks"}
    return {path: path.suffix != ".json" and path.name != "metrics.csv" and content for path, content in runs.items()}


class FullFile(io.FileIO):
    def write(self, content):
        super().write(bytes(content)[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def full_disk(place, room):
    """Beneath `place`, `room` files can be written. Later ones take half of what they are given."""
    numbers, refused, real_open = count(), [], open

    def opened(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **rest):
        if not set(mode) & set("wa") or not str(file).startswith(str(place)) or next(numbers) < room:
            return real_open(file, mode, buffering, encoding, errors, newline, **rest)
        refused.append(file)
        stream = io.BufferedWriter(FullFile(file, mode[0]))
        return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "open", opened)
        patch.setattr(io, "open", opened)
        yield refused


def each_write_failing(place, command, capsys):
    """Yields after each failure of the command, with room for one more file each time, until it succeeds."""
    for room in count():
        with full_disk(place, room) as refused:
            status = command()
        printed = capsys.readouterr().err
        if not refused:
            assert (status, room > 1) == (0, True)
            return
        assert status == 1
        (message,) = printed.splitlines()
        assert "No space left" in message
        assert str(place) in message
        assert not [path for path in files(place, ".*") if path.suffix != ".lock"]
        yield


def test_a_full_disk_at_every_write_of_a_run(data, tmp_path, capsys):
    assert train_in(tmp_path / "calm", data) == 0
    place = tmp_path / "full"
    for _ in each_write_failing(place, lambda: train_in(place, data), capsys):
        assert train_in(place, data) == 0
        assert outcome(place) == outcome(tmp_path / "calm")
        shutil.rmtree(place)


def test_a_full_disk_leaves_the_run_that_was_to_be_replaced(data, tmp_path, capsys):
    assert train_in(tmp_path, data) == 0
    before = files(tmp_path / "runs")
    for _ in each_write_failing(tmp_path, lambda: train_in(tmp_path, data, "force=true"), capsys):
        assert files(tmp_path / "runs") == before


def test_a_full_disk_leaves_the_earlier_report(data, tmp_path, capsys):
    command = ["evaluate", f"runs={tmp_path / 'runs'}"]
    assert (train_in(tmp_path, data), main(command)) == (0, 0)
    before = files(tmp_path / "runs")
    for _ in each_write_failing(tmp_path, lambda: main(command), capsys):
        assert files(tmp_path / "runs") == before


@pytest.mark.parametrize("kind", ["demo", "mixtures"])
def test_a_full_disk_while_data_is_generated(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(asc.data.demo, "LOCATIONS", 1)
    monkeypatch.setattr(asc.data.demo, "CLIP_SAMPLES", 3 * asc.data.demo.RATE)
    monkeypatch.setattr(asc.data.mixture_sources, "SYNTHETIC_GROUPS", 1)
    generate = {"demo": asc.data.demo.write_demo, "mixtures": lambda cache: mixtures(None, cache, 0.5).split("all")}[
        kind
    ]
    with full_disk(tmp_path / "calm", room=10_000):
        generate(tmp_path / "calm")
    for room in (2, 15):
        with full_disk(tmp_path / "full", room), pytest.raises(OSError, match=r"No space.*full"):
            generate(tmp_path / "full")
        shutil.rmtree(tmp_path / "full") if room == 2 else generate(tmp_path / "full")
    assert sorted(files(tmp_path / "full").values()) == sorted(files(tmp_path / "calm").values())


@pytest.mark.parametrize("force", [False, True])
def test_what_a_kill_leaves_is_never_taken_for_a_result(data, tmp_path, monkeypatch, capsys, force):
    """A kill leaves the disk as it is at that moment, so copies taken on the way stand for killed jobs."""
    calm, copies, replace = tmp_path / "calm", [], Path.replace
    assert not force or train_in(calm, data) == 0

    def copy_then_replace(path, target):
        copies.append(shutil.copytree(calm, tmp_path / str(len(copies))))
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        assert train_in(calm, data, f"force={force}") == 0
    for place in random.Random(0).sample(copies[:-1], 4) + copies[-1:]:
        assert all(map(load_models, models := list(place.rglob("model.pt"))))
        assert len(models) <= 1
        capsys.readouterr()
        if main(["evaluate", f"runs={place / 'runs'}"]) == 0:
            shutil.rmtree(place / "runs/report")
            assert outcome(calm).items() <= outcome(place).items()
        else:
            assert "no finished run" in capsys.readouterr().err or not (place / "runs").exists()
        assert train_in(place, data) == 0
        assert outcome(place) == outcome(calm)


def test_a_changed_device_column_reaches_the_results(data, tmp_path):
    manifest = tmp_path / "clips.csv"
    for device in ("phone", "recorder"):
        rows = [f"{path},{path.parent.name},{device}" for path in data.glob("*/*.wav")]
        manifest.write_text("\n".join(["path,label,device", *rows]))
        assert train_in(tmp_path, manifest) == 0
    assert any(b"recorder" in content for content in files(tmp_path, "clips.csv").values() if b"id,group" in content)

"""Whatever stops a job, nothing finished is lost, and repeating the command gives the undisturbed result."""

import builtins
import errno
import io
import os
import random
import shutil
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

import asc.data.mixtures.sources
import asc.data.synthetic.demo
from asc.cli.main import main
from asc.data.mixtures.corpus import mixtures
from asc.errors import UserError
from asc.evaluation.runs.stored import find_runs
from asc.models.saved import load_model

SMALL = ["model=tnmf_as", "model.n_components=4", "trainer.max_epochs=1"]


@pytest.fixture(scope="module")
def data(tmp_path_factory, write_tones):
    return write_tones(tmp_path_factory.mktemp("data"), {"a": 3, "b": 3})


def train_in(place, data, *arguments):
    folders = [f"data.root={data}", f"cache_dir={place / 'cache'}", f"output_dir={place / 'runs'}"]
    return main(["train", *SMALL, *folders, *arguments])


@pytest.fixture(scope="module")
def calm(tmp_path_factory, data):
    """The cache and the run of an undisturbed job."""
    place = tmp_path_factory.mktemp("calm")
    assert train_in(place, data) == 0
    return place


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
    numbers, real_open = count(), open

    def opened(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **rest):
        if not set(mode) & set("wa") or not str(file).startswith(str(place)) or next(numbers) < room:
            return real_open(file, mode, buffering, encoding, errors, newline, **rest)
        stream = io.BufferedWriter(FullFile(file, mode[0]))
        return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "open", opened)
        patch.setattr(io, "open", opened)
        yield


def assert_plain_failure(status, place, capsys):
    (message,) = capsys.readouterr().err.splitlines()
    assert (status, "No space left" in message, str(place) in message) == (1, True, True)
    assert not list(place.rglob(".[!l]*"))  # nothing hidden but the locks


def test_a_disk_that_fills_again_and_again_on_the_way_to_a_run(data, calm, tmp_path, capsys):
    """What is cached stays, so the writes that fail are a pack, the settings, the shared stage, the curves..."""
    for room in (0, 1, 1, 1, 2, 2, 5):
        with full_disk(tmp_path, room):
            assert_plain_failure(train_in(tmp_path, data), tmp_path, capsys)
    assert train_in(tmp_path, data) == 0
    assert outcome(tmp_path) == outcome(calm)


@pytest.mark.parametrize(("command", "room"), [("train", 2), ("train", 6), ("evaluate", 0), ("evaluate", 1)])
def test_a_full_disk_leaves_the_results_that_were_to_be_replaced(data, calm, tmp_path, capsys, command, room):
    shutil.copytree(calm, tmp_path, dirs_exist_ok=True)
    evaluate = ["evaluate", f"runs={tmp_path / 'runs'}"]
    assert command == "train" or main(evaluate) == 0
    before = files(tmp_path / "runs")
    with full_disk(tmp_path, room):
        status = train_in(tmp_path, data, "force=true") if command == "train" else main(evaluate)
    assert_plain_failure(status, tmp_path, capsys)
    assert files(tmp_path / "runs") == before


@pytest.mark.parametrize(
    "generate", [asc.data.synthetic.demo.write_demo, lambda cache: mixtures(None, cache, 0.5).split("all")]
)
def test_a_full_disk_while_data_is_generated(generate, tmp_path, monkeypatch):
    monkeypatch.setattr(asc.data.synthetic.demo, "LOCATIONS", 1)
    monkeypatch.setattr(asc.data.synthetic.demo, "CLIP_SAMPLES", 3 * asc.data.synthetic.demo.RATE)
    monkeypatch.setattr(asc.data.mixtures.sources, "SYNTHETIC_GROUPS", 1)
    generate(tmp_path / "calm")
    for room in (2, 15):
        with full_disk(tmp_path / "full", room), pytest.raises(OSError, match=r"No space.*/full"):
            generate(tmp_path / "full")
    generate(tmp_path / "full")
    for pattern in ("*.wav", "*.txt", "clips.json"):
        assert sorted(files(tmp_path / "full", pattern).values()) == sorted(files(tmp_path / "calm", pattern).values())


@pytest.mark.parametrize("force", [False, True])
def test_what_a_kill_leaves_is_never_taken_for_a_result(data, calm, tmp_path, monkeypatch, force):
    """A kill leaves the disk as it is at that moment, so copies taken on the way stand for killed jobs."""
    live, copies, replace = tmp_path / "live", [], Path.replace
    if force:
        shutil.copytree(calm, live)

    def copy_then_replace(path, target):
        copies.append(shutil.copytree(live, tmp_path / str(len(copies))))
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        assert train_in(live, data, f"force={force}") == 0
    finished = []
    for place in copies:
        assert [len(load_model(path).members) for path in place.rglob("model.pt")] in ([], [1])
        with suppress(UserError):
            finished += find_runs(place / "runs")[0]
            assert outcome(calm).items() <= outcome(place).items()
    assert len(finished) > len(copies) / 2 if force else not finished
    for place in [random.Random(0).choice(copies), copies[-1]]:
        assert train_in(place, data) == 0
        assert outcome(place) == outcome(calm)


def test_a_validation_run_fills_the_cache_as_any_other_run_would(data, calm, tmp_path):
    assert train_in(tmp_path, data, "data.validation=true") == 0
    assert files(tmp_path / "cache/features") == files(calm / "cache/features")


def test_a_changed_device_column_reaches_the_results(data, tmp_path):
    manifest = tmp_path / "clips.csv"
    for device in ("phone", "recorder"):
        rows = [f"{path},{path.parent.name},{device}" for path in data.glob("*/*.wav")]
        manifest.write_text("\n".join(["path,label,device", *rows]))
        assert train_in(tmp_path, manifest) == 0
    assert any(b"recorder" in content for content in files(tmp_path, "clips.csv").values() if b"id,group" in content)

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from filelock import FileLock

import asc.data.mixtures.sources
import asc.store.packs
from asc.cli.main import main
from asc.data.generated import generated
from asc.data.mixtures.corpus import mixtures
from asc.data.recording import Recording
from asc.features.extractor import Extractor
from asc.features.mel import Mel
from asc.leases import leased, release_held
from asc.store.features import FeatureStore

DAY = 86_400
HEX = "0123456789abcdef" * 2


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def asc_cache(capsys):
    def run(*arguments):
        release_held()  # as when the job that filled the cache ends
        capsys.readouterr()
        assert main(["cache", *arguments]) == 0
        return capsys.readouterr().out

    return run


def load(folder, cache):
    recordings = [Recording(path.name, path, "a", path.name) for path in sorted(folder.rglob("*.wav"))]
    FeatureStore(Extractor(Mel()), cache).load(recordings)


@pytest.fixture
def packs(cache, tmp_path, write_tones):
    """The pack of each of three folders."""
    made = {}
    for name in "abc":
        load(write_tones(tmp_path / "data", {name: 2}) / name, cache)
        (made[name],) = set(cache.rglob("*.pack")) - set(made.values())
    return made


def left(packs):
    return "".join(name for name, path in packs.items() if path.exists())


def write(path, text="x", days_ago=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return age(path, days_ago)


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


def test_sizes_are_shown_by_kind(cache, asc_cache, tmp_path, monkeypatch):
    assert "is empty" in asc_cache()
    write(cache / f"stages/nmf-{HEX}.pt", "x" * 2500)
    write(cache / f"features/mel-{HEX[:16]}/{HEX[:16]}/{HEX}.pack", "damaged")
    write(cache / "datasets/esc/a.wav", "x" * 3_000_000)
    write(cache / "mine.txt", "x" * 40)
    shown = asc_cache()
    assert [" ".join(line.split()) for line in shown.splitlines()[2:7]] == [
        "features 7 B 7 B",
        "stages 2.5 kB 0 B",
        "downloads 3.0 MB 0 B",
        "other files 40 B 0 B",
        "total 3.0 MB 7 B",
    ]
    monkeypatch.setenv("ASC_CACHE_DIR", str(tmp_path / "elsewhere"))
    assert asc_cache(str(cache)) == asc_cache(f"cache_dir={cache}") == shown


def test_pruning_takes_the_features_of_files_that_are_gone_or_changed(packs, asc_cache, tmp_path):
    shutil.rmtree(tmp_path / "data/a")
    for path in (tmp_path / "data/b").iterdir():
        path.write_bytes(path.read_bytes()[:-2] + b"zz")
    for path in (tmp_path / "data/c").iterdir():
        age(path, 3)
    assert "would delete" in asc_cache("--prune", "--dry-run")
    assert left(packs) == "abc"
    asc_cache("--prune")
    assert left(packs) == "c"


def test_pruning_takes_what_older_code_and_killed_jobs_left(packs, cache, asc_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(asc.store.packs, "source_digest", lambda _: "newer code")
    generated(cache / "synthetic-demo-0", lambda folder: write(folder / "audio/a.wav"))
    write(cache / ".synthetic-demo-1.partial/audio/a.wav")
    write(packs["a"].with_name(f".{HEX}.pack"))
    write(cache / f"stages/nmf-{HEX}.pt", days_ago=9000)
    write(cache / f"stages/.{HEX}.pt", days_ago=1)
    write(cache / "sounds/gone.json", json.dumps({"folder": str(tmp_path / "gone")}))
    stays = {
        write(cache / "sounds/here.json", json.dumps({"folder": str(tmp_path)})),
        write(cache / f"sounds/.{HEX}.json"),  # which a job is writing
        write(cache / f"stages/network-{HEX}.pt"),
    }
    asc_cache("--prune")
    assert {path for path in cache.rglob("*") if path.is_file() and path.name != "gate"} == stays


def test_age_and_size_go_by_the_last_use(packs, cache, asc_cache, tmp_path):
    for name, days in zip("abc", (50, 40, 20), strict=True):
        age(packs[name], days)
    load(tmp_path / "data/a", cache)
    asc_cache("--prune", "--older-than", "30")
    assert left(packs) == "ac"
    asc_cache("--prune", "--max-size", f"{1.5 * packs['a'].stat().st_size / 1000}kB")
    assert left(packs) == "a"


def test_downloads_and_the_users_files_are_never_deleted(packs, cache, asc_cache, tmp_path):
    demo = generated(cache / "synthetic-demo-1", lambda folder: write(folder / "audio/a.wav"))
    names = ["datasets/esc/a.wav", "datasets/asc-archives/x.zip.part", "stages/mine.pt", "sounds/mine.json", "a.pack"]
    own = [write(path, "{}") for path in (*(cache / name for name in names), demo / "audio/mine.wav")]
    own.append(write(packs["a"].with_name("notes.txt")))
    outside = generated(tmp_path / "outside", lambda folder: write(folder / "a.wav"))
    (cache / "synthetic-demo-0").symlink_to(outside)
    asc_cache("--prune", "--all")
    assert all(path.exists() for path in [*own, outside / "a.wav"])
    assert (left(packs), (demo / "audio/a.wav").exists()) == ("", False)


def test_what_a_job_is_using_stays_until_it_ends_or_is_killed(packs, cache, asc_cache):
    demo = generated(cache / "synthetic-demo-1", lambda folder: write(folder / "a.wav"))
    stage = write(cache / f"stages/nmf-{HEX}.pt")
    program = (
        "import sys, pathlib, asc.data.generated as g; print(g.generated(pathlib.Path(sys.argv[1]), None)); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", program, demo], **pipes) as job:
        job.stdout.readline()
        with leased(packs["a"].parents[1]), FileLock(stage.with_suffix(".lock")):
            assert "Running jobs are using" in asc_cache("--prune", "--all")
        assert (left(packs), (demo / "a.wav").exists(), stage.exists()) == ("abc", True, True)
        job.kill()
    asc_cache("--prune", "--all")
    assert (left(packs), demo.exists(), stage.exists()) == ("", False, False)


def test_mixtures_follow_their_sources_bytes_and_not_their_dates(cache, asc_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(asc.data.mixtures.sources, "SYNTHETIC_GROUPS", 1)
    root = mixtures(None, tmp_path / "other").recordings[0].path.parents[1]

    def mix():
        return mixtures(root, cache, 0.5).split("all").train[0].path

    clip = mix()
    load(clip.parent, cache)
    for source in root.rglob("*.wav"):
        age(source, 3).chmod(0o600)
    assert mix() == clip
    asc_cache("--prune")
    assert (clip.exists(), len(list(cache.rglob("*.pack")))) == (True, 1)
    source.write_bytes(source.read_bytes()[:-2] + b"zz")
    newer = mix()
    asc_cache("--prune")
    assert (clip.exists(), newer.exists(), list(cache.rglob("*.pack"))) == (False, True, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--all"], "need --prune"),
        (["--prune", "--max-size", "lots"], "such as 500MB"),
        (["--prune", "--older-than", "-1"], "--older-than"),
        (["prune"], "add --prune"),
    ],
)
def test_mistakes_delete_nothing(packs, capsys, arguments, message):
    assert main(["cache", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert left(packs) == "abc"

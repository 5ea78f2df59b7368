"""Runs the guides' commands as they are written, on a few synthetic tones and with tiny models."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from asc.cli.main import main

ROOT = Path(__file__).parents[1]
PROGRAMS = {("python", "train.py"): "train", ("python", "evaluate.py"): "evaluate"}
ONE_SMALL_FOLD = ("data=demo", "data.fold=1", "model.n_components=4", "seed=0")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASC_CACHE_DIR", str(tmp_path / "cache"))


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


def run(words, *smaller):
    """`smaller` is given to training, in place of the command's own values for those keys."""
    command = PROGRAMS.get(tuple(words[:2]), words[1])
    smaller = ("trainer.max_epochs=1", *smaller) if command == "train" else ()
    replaced = tuple(each.partition("=")[0] + "=" for each in smaller)
    kept = [word for word in words[2:] if not word.startswith(replaced)]
    expanded = [str(path) for word in kept for path in (Path().glob(word) if "*" in word else [word])]
    assert len(expanded) == len(kept), words
    assert main([command, *expanded, *smaller]) == 0, words


def system_names(runs):
    return {system["name"] for system in json.loads(Path(runs, "report/report.json").read_text())["systems"]}


def test_readme(write_tones, capsys, tiny_encoder):
    root = write_tones(Path("my-recordings"), {"robin": 2, "wren": 2})
    shutil.copy(root / "wren/0-0.wav", "new.wav")
    for words in commands("README.md"):
        if words[0] == "asc":
            run(words, "data.fold=1", f"features.encoder={tiny_encoder()}")
        elif words[0] == "python":
            run(words, f"data.root={root}", "logger=csv", *ONE_SMALL_FOLD)
    assert re.search(r"new.wav +(robin|wren)", capsys.readouterr().out)
    assert system_names("outputs/mine") == {"best"}
    assert system_names("outputs/k") == {"tnmf_as", "dnn_m", "fusion of dnn_m + tnmf_as"}


def test_your_recordings(write_tones, tiny_encoder):
    write_tones(Path("birds"), {"robin": 5, "wren": 5})
    shutil.copy(write_tones(Path("new-recordings"), {"a": 1, "b": 1}, seconds=3, seed=1) / "b/1-0.wav", "morning.wav")
    for words in commands("docs/your-recordings.md"):
        is_best = not any(word.startswith("model=") for word in words)
        run(words, "data.fold=1", *[f"features.encoder={tiny_encoder()}"] * is_best)
    assert len(Path("labels.csv").read_text().splitlines()) == 3
    assert Path("morning.txt").read_text().split() == ["0.000000", "3.000000", "wren"]
    assert "wren" in Path("why.html").read_text()


def test_finding_sounds(capsys):
    for words in commands("docs/finding-sounds.md"):
        run(words, "model.width=4", "model.hidden=16", "optimiser.batch_size=2")
    assert Path("events.csv").read_text().startswith("path,onset,offset,label,probability,clock\nfield/new/")
    assert len(list(Path("selections").iterdir())) == 5
    assert capsys.readouterr().out.count("on segments of 1 s") == 3


def test_reproduce(write_tones):
    root = write_tones(Path("tones"), {"a": 2, "b": 2})
    for words in commands("docs/reproduce.md"):
        run(words, f"data.root={root}", *ONE_SMALL_FOLD)
    rows = {"nmf", "tnmf", "tnmf_as", "baseline", "dnn_cqt", "dnn_nmf", "dnn_m", "tnmf_as stereo", "dnn_m stereo"}
    assert system_names("outputs/table1-quick") == {*rows, "fusion of dnn_m stereo + tnmf_as stereo"}
    assert system_names("outputs/k") == {"tnmf_as", "dnn_m", "fusion of dnn_m + tnmf_as"}


def test_extending(write_tones, tmp_path, monkeypatch, capsys):
    for name, text in re.findall(
        r"^`(my-asc/\S+)`\n\n```\w+\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S | re.M
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("clips").mkdir()
    for path in write_tones(Path("tones"), {"robin": 3, "wren": 3}).glob("*/*.wav"):
        path.rename(f"clips/{path.parent.name}_{path.name}")
    install, *rest = commands("docs/extending.md")
    subprocess.run(
        [sys.executable, "-m", *install, "-q", "--no-build-isolation", "--no-index", "--target", "site"], check=True
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    for words in rest:
        run(words)
    assert system_names("mine") == {"centroids", "recurrent", "tnmf_as", "fusion of all 3"}
    assert re.search(r"clips/wren_0-2.wav +wren", capsys.readouterr().out)


def test_lightning(write_tones):
    pytest.importorskip("optuna")
    pytest.importorskip("tensorboard")
    root = write_tones(Path("tones"), {"a": 5, "b": 5})
    lines = [words for words in commands("docs/lightning.md") if words[0] == "python"]
    for words in lines:
        trials = ["hydra.sweeper.n_trials=2"] * ("-m" in words)
        run(words, f"data.root={root}", "model.n_components=4", "model.width=2", *trials)
    assert len(list(Path("outputs").glob("*/metrics.json"))) >= len(lines)


def test_the_docs_link_only_to_what_exists():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page.name,
                    anchor,
                )

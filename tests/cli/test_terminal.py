import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from asc.cli.main import main
from asc.errors import UserError, listing

TRAIN = Path(__file__).parents[2] / "train.py"
SMALL = ["model=nmf", "features=mel", "model.n_components=4"]


@pytest.fixture
def train_apart(tmp_path, write_tones):
    def run(*arguments, **options):
        data = write_tones(tmp_path / "data", {"鳥": 3, "犬": 3})
        folders = [f"data.root={data}", f"cache_dir={tmp_path / 'cache'}", f"output_dir={tmp_path / '出力'}"]
        return subprocess.run([sys.executable, TRAIN, *SMALL, *folders, *arguments], stderr=subprocess.PIPE, **options)

    return run


def test_redirected_output_is_utf8_in_a_launchers_workers_too(train_apart):
    sweep = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "model.n_components=4,'鳥'"]
    done = train_apart(*sweep, stdout=subprocess.PIPE, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    lines = done.stderr.decode().splitlines()
    assert [line.split(":")[0] for line in lines if "n_components=鳥 is not valid" in line] == ["Failed", "Error"]


@pytest.mark.parametrize("sweep", [[], ["-m", "seed=0,1"]])
def test_a_reader_that_has_gone_ends_training_quietly(train_apart, tmp_path, sweep):
    reader, writer = os.pipe()
    os.close(reader)
    done = train_apart(*sweep, stdout=writer)
    os.close(writer)
    assert done.returncode == 141
    assert not any(word in done.stderr for word in (b"Error", b"Failed", b"Exception", b"pipe"))


def test_errors_and_log_lines_keep_a_name_as_text(monkeypatch, capsys):
    def command(_):
        for _ in range(2):
            logging.getLogger("asc.audio").warning("Left out %s:%s", "\x1b[2Ja", listing(["b\n  c"]))
        raise UserError("No class \x1b]0;x\x07:" + listing(["d\n  e", "f"]))

    monkeypatch.setattr("asc.cli.predict.main", command)
    for _ in range(2):
        assert main(["predict"]) == 1
        assert capsys.readouterr().err.splitlines() == [
            r"Left out \x1b[2Ja:",
            r"  b\n  c",
            r"Error: No class \x1b]0;x\x07:",
            r"  d\n  e",
            "  f",
        ]

import io
import re

import pytest

from asc import progress
from asc.progress import Progress, logging_progress


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    return now


def work(clock, steps, seconds, **options):
    with Progress("cnn", steps, "step", **options) as bar:
        for _ in range(steps - options.get("initial", 0)):
            clock[0] += seconds
            bar.update()


def test_without_a_terminal_long_work_prints_lines_and_logs_them(clock, capsys, tmp_path):
    with logging_progress(tmp_path, "best, fold 1"):
        work(clock, 200, 1, initial=50)
    lines = capsys.readouterr().err.splitlines()
    assert (lines[0], lines[-1]) == ("cnn: 60 of 200 steps, about 2 min left", "cnn: 180 of 200 steps, about 20 s left")
    assert re.findall(r"^[\d :-]+ best, fold 1: (.*)", (tmp_path / "progress.log").read_text(), re.M) == lines
    assert len(lines) == 5


def test_short_work_says_nothing_and_makes_no_file(clock, capsys, tmp_path):
    with logging_progress(tmp_path, "job"):
        work(clock, 90, 0.1)
    assert (capsys.readouterr().err, list(tmp_path.iterdir())) == ("", [])


def test_a_terminal_gets_the_bar_and_the_file_the_lines(clock, monkeypatch, tmp_path):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr("sys.stderr", terminal)
    with logging_progress(tmp_path, "job"):
        work(clock, 20, 1)
    assert ("0/20" in terminal.getvalue(), "left" in terminal.getvalue()) == (True, False)
    assert "10 of 20 steps, about 10 s left" in (tmp_path / "progress.log").read_text()


def test_a_sweep_says_how_many_jobs_are_left(train, write_tones, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0)
    root = write_tones(tmp_path / "tones", {"a": 2, "b": 2})
    result = train("-m", f"data.root={root}", "model=nmf", "model.n_components=4", "seed=0,1,2")
    for text in (result.err, (tmp_path / "runs/progress.log").read_text()):
        assert re.findall(r"Sweep: (\d) of 3 jobs, about .* left", text) == ["1", "2"]

import os
import resource
import signal
import weakref

import pytest
import torch

import asc.training.dictionary
from asc.models.saved import save_tensors
from asc.training.trainer.curves import Curves


@pytest.fixture
def small(tmp_path, write_tones):
    root = write_tones(tmp_path / "data", {"a": 2, "b": 2, "c": 2})
    return [f"data.root={root}", "model.n_components=4", "trainer.max_epochs=3"]


def signal_during_training(monkeypatch, number):
    monkeypatch.setattr(Curves, "on_train_batch_start", lambda *_: os.kill(os.getpid(), number))


def test_ctrl_c_stops_a_sweep_and_says_so(train, small, monkeypatch):
    signal_during_training(monkeypatch, signal.SIGINT)
    result = train("-m", "seed=0,1", *small)
    assert (result.status, result.err, result.runs) == (130, "Interrupted.\n", [])


def test_a_terminated_job_does_not_exit_as_a_success(train, small, monkeypatch):
    signal_during_training(monkeypatch, signal.SIGTERM)
    with pytest.raises(SystemExit) as stop:
        train(*small)
    assert stop.value.code == 143


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trainer.precision=bf16-true", "32-true"),
        ("trainer.plugins=x", "max_steps"),
        ("trainer.max_steps=many", "max_steps=many"),
        ("trainer.max_time=soon", "DD:HH:MM:SS"),
        ("trainer.max_steps=0", "no step"),
        ("trainer.limit_train_batches=0.1", "limit_train_batches=0.1"),
        ("trainer.min_epochs=4", "from 0 to 3"),
    ],
)
def test_a_trainer_setting_that_cannot_work_gets_one_message(train, small, arguments, message):
    result = train(*small, *arguments.split())
    assert (result.status, result.runs) == (1, [])
    assert result.err.startswith("Error: ")
    assert message in result.err


@pytest.mark.parametrize("fold", [1, "all"])
def test_a_model_that_its_last_step_ruined_is_not_kept(train, small, monkeypatch, tmp_path, fold):
    def ruin(self, trainer, module):
        module.network.output.weight.data.fill_(torch.inf)

    monkeypatch.setattr(Curves, "on_fit_end", ruin)
    result = train(*small, f"data.fold={fold}", "calibrate=false")
    assert (result.status, list(tmp_path.glob("runs/*/model.pt"))) == (1, [])
    assert "diverged" in result.err


def test_a_write_that_does_not_fit_is_an_os_error_and_keeps_the_old_file(tmp_path):
    (path := tmp_path / "model.pt").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_tensors({"weights": torch.zeros(1 << 20)}, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_earlier_rounds_of_nmf_are_not_kept(train, small, monkeypatch):
    alive, counts, factorise = weakref.WeakValueDictionary(), [], asc.training.dictionary.factorise

    def watched(*given):
        for number, (dictionary, activations) in enumerate(factorise(*given)):
            counts.append(len(alive))
            yield alive.setdefault(number, dictionary.clone()), activations

    monkeypatch.setattr(asc.training.dictionary, "factorise", watched)
    assert train(*small, "model.nmf_rounds=10").status == 0
    assert (len(counts), max(counts)) == (10, 1)

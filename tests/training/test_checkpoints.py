import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from asc.models.saved import load_model
from asc.training.trainer.curves import Curves

TRAIN = Path(__file__).parents[2] / "train.py"
PLATEAU = (
    "optimiser.scheduler={_target_:torch.optim.lr_scheduler.ReduceLROnPlateau,patience:0,threshold:0.9,factor:0.7}"
)
NETWORK = "model=dnn_cqt model.hidden=[8] optimiser.batch_size=32"
CASES = [
    "model=tnmf_as model.batch_size=32 trainer.max_epochs=6",
    "model=tnmf_as model.batch_size=32 model.solver=exact trainer.max_epochs=6 data.validation=true",
    "model=tnmf_as model.batch_size=32 trainer.max_steps=17",
    "model=cnn model.width=2 optimiser.batch_size=32 optimiser.epochs=6",
    "model=cl_bn model.hidden=[8] optimiser.epochs=6",
    "model=dnn_m model.joint=true model.hidden=[8] optimiser.epochs=6 callbacks=early_stopping",
    f"{NETWORK} trainer.max_steps=17 data.validation=true",
    f"{NETWORK} optimiser.epochs=6 {PLATEAU}",
    f"{NETWORK} optimiser.epochs=6 trainer.accumulate_grad_batches=2",
    f"{NETWORK} optimiser.epochs=6 data.validation=true trainer.val_check_interval=0.5",
    f"{NETWORK} optimiser.epochs=9 trainer.check_val_every_n_epoch=2 {PLATEAU}",
    f"{NETWORK} optimiser.epochs=9 trainer.check_val_every_n_epoch=3 {PLATEAU}",
    f"{NETWORK} trainer.max_steps=20 {PLATEAU}",
    f"{NETWORK} optimiser.epochs=3 calibrate=true",
    "model=scratch model.members.cnn.model.width=2 trainer.max_epochs=3",
]


def outcome(run):
    members = load_model(run).members
    return [member.classifier.state_dict() for member in members], [member.temperature for member in members]


@pytest.fixture
def epochs(monkeypatch):
    """Counts the epochs that take a step, and interrupts the one with the number `stop`."""
    state = {"count": 0, "stop": None}

    def start(self, trainer, module, batch, index):
        state["count"] += index == 0
        if state["count"] == state["stop"]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Curves, "on_train_batch_start", start)
    return state


@pytest.mark.parametrize("settings", CASES)
def test_an_interrupted_job_continues_to_the_same_numbers(train, noisy, curves, epochs, tmp_path, settings):
    command = [*noisy, "model.n_components=6", *settings.split()]
    (whole,) = train(*command, f"cache_dir={tmp_path / 'other'}", output="whole").runs
    total = epochs["count"]
    epochs.update(count=0, stop=5)
    assert train(*command, "checkpoint_seconds=0").status == 130
    epochs.update(count=0, stop=None)
    (resumed,) = train(*command).runs
    assert epochs["count"] == total - 4
    assert curves(resumed) == curves(whole)
    torch.testing.assert_close(outcome(resumed), outcome(whole), atol=0, rtol=0)
    assert not list(resumed.glob(".*"))


def test_a_short_run_writes_no_checkpoint(train, noisy, monkeypatch):
    monkeypatch.setattr("asc.training.trainer.checkpoints.save_tensors", lambda *_: pytest.fail("written"))
    assert train(*noisy, "model.n_components=6", "checkpoint_seconds=600").status == 0


@pytest.mark.parametrize("cause", ["damage", "force"])
def test_a_damaged_checkpoint_or_force_starts_again(train, noisy, epochs, tmp_path, cause):
    command = [*noisy, "model.n_components=6", "checkpoint_seconds=0"]
    epochs["stop"] = 4
    train(*command)
    (path,) = tmp_path.glob("runs/*/.checkpoints/*.ckpt")
    path.write_bytes(path.read_bytes()[: -100 if cause == "damage" else None])
    epochs.update(count=0, stop=None)
    result = train(*command, f"force={cause == 'force'}")
    assert (result.status, epochs["count"], "starts again" in result.err) == (0, 10, cause == "damage")


def test_a_killed_process_continues(train, noisy, tmp_path):
    command = [*noisy, *NETWORK.split(), "optimiser.epochs=150"]
    folders = [f"cache_dir={tmp_path / 'cache'}", f"output_dir={tmp_path / 'runs'}"]
    with subprocess.Popen([sys.executable, TRAIN, *command, *folders, "checkpoint_seconds=0"]) as process:
        while not list(tmp_path.glob("runs/*/.checkpoints/[!.]*.ckpt")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    resumed = train(*command)
    assert "continues after epoch" in resumed.err
    torch.testing.assert_close(
        outcome(resumed.runs[0]), outcome(train(*command, output="whole").runs[0]), atol=0, rtol=0
    )

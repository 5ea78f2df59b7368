"""DDP, with two processes on the CPU."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from asc.evaluation.predictions import Predictions
from asc.models.saved import load_model
from asc.training.trainer.curves import Curves

TRAIN = Path(__file__).parents[2] / "train.py"
TNMF = ["model=tnmf", "model.n_components=6", "model.batch_size=32", "model.epochs=3", "model.rate=0.002"]


def weights(run):
    return [member.classifier.state_dict() for member in load_model(run).members]


def test_two_ranks_take_the_steps_of_one_and_score_each_clip_once(train, noisy, curves):
    command = [*noisy, *TNMF, "data.validation=true", "model.epochs=1", "model.batch_size=8", "model.rate=0.01"]
    (one,), (two,) = train(*command).runs, train(*command, "trainer.devices=2", output="two").runs
    (unmoved,) = train(*command, "model.rate=0", output="unmoved").runs
    assert (weights(one)[0]["nmf.dictionary"] - weights(unmoved)[0]["nmf.dictionary"]).abs().max() > 0.001
    torch.testing.assert_close(weights(two), weights(one), atol=1e-5, rtol=0)
    assert curves(two) == [pytest.approx(row, abs=1e-3) for row in curves(one)]
    assert Predictions.load(two / "predictions.csv").ids == Predictions.load(one / "predictions.csv").ids


def test_a_fusion_on_two_ranks_continues_to_the_same_numbers(train, noisy, monkeypatch, curves):
    command = [*noisy, "model=scratch", "model.members.cnn.model.width=2", "trainer.max_epochs=3", "trainer.devices=2"]
    command += ["callbacks=early_stopping", "model.members.tnmf_as.model.n_components=6", "checkpoint_seconds=0"]
    (whole,) = train(*command, output="whole").runs

    def interrupt(self, trainer, *_):
        if self.stage == "cnn network" and trainer.current_epoch == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Curves, "on_train_batch_start", interrupt)
        assert train(*command).status == 130
    result = train(*command)
    assert "cnn network stage continues after epoch 2" in result.err
    torch.testing.assert_close(weights(result.runs[0]), weights(whole), atol=0, rtol=0)
    assert curves(result.runs[0]) == curves(whole)


def test_a_stage_without_gradients_starts_no_other_rank(train, noisy, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    assert train(*noisy, "model=nmf", "model.n_components=6", "trainer.devices=2", "data.validation=true").status == 0


def test_a_rank_that_dies_gets_a_message(train, noisy, monkeypatch):
    started, usual = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **more: started.append(usual(*given, **more)) or started[-1]
    )
    monkeypatch.setattr(Curves, "on_train_batch_start", lambda *_: started[-1].kill())
    result = train(*noisy, *TNMF, "trainer.devices=2")
    assert (result.status, "Another process of this job has ended" in result.err) == (1, True)


@pytest.mark.parametrize("launcher", ["by hand", "srun"])
def test_two_nodes_run_each_job_of_a_sweep_once(noisy, tmp_path, launcher):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    command = [sys.executable, TRAIN, "-m", *noisy, *TNMF, "trainer.num_nodes=2", "seed=0,1,0"]
    command += [f"cache_dir={tmp_path / 'cache'}", f"output_dir={tmp_path / 'runs'}"]
    nodes = []
    for node in "01":
        slurm = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "1", "SLURM_LOCALID": "0", "SLURM_STEP_ID": "0"}
        own = slurm | {"SLURM_NODEID": node, "SLURM_PROCID": node} if launcher == "srun" else {"NODE_RANK": node}
        nodes.append(subprocess.Popen(command, env=os.environ | meeting | own, stdout=subprocess.PIPE, text=True))
    first, second = (node.communicate(timeout=300)[0] for node in nodes)
    assert [node.returncode for node in nodes] == [0, 0]
    assert (first.count("trained in"), first.count("already finished"), "accuracy" in second) == (2, 1, False)
    assert [json.loads(path.read_text())["n_test"] for path in tmp_path.glob("runs/*/metrics.json")] == [6, 6]

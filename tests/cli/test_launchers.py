"""Sweeps whose jobs are lost, on joblib and on a stand-in for Slurm."""

import json
import os
import signal
import sys

import pytest
import submitit

import asc.cli.train

# Runs an array's tasks one after another, in the background. Like Slurm, it refuses an array that is too long.
SBATCH = """
import os, re, subprocess, sys
from pathlib import Path
script, home = Path(sys.argv[1]), Path(__file__).parent
last = re.search(r"--array=0-(\\d+)", script.read_text())
if last and int(last[1]) >= int(os.environ["MAX_ARRAY_SIZE"]):
    sys.exit("sbatch: error: Batch job submission failed: Invalid job array specification")
job, commands = str(os.getpid()), []
for task in range(int(last[1]) + 1) if last else [None]:
    name, array = (f"{job}_{task}", f"SLURM_ARRAY_JOB_ID={job} SLURM_ARRAY_TASK_ID={task}") if last else (job, "")
    commands += [f"SLURM_JOB_ID={job} {array} bash {home / job}.sh", f"echo '{name}|FAILED|node' >> {home}/ended"]
(home / f"{job}.sh").write_text(script.read_text())
subprocess.Popen("; ".join(commands), shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print("Submitted batch job", job)
"""
PROGRAMS = {
    "sbatch": f"#!{sys.executable}{SBATCH}",
    "srun": f'#!/bin/sh\nwhile [ "$2" != -u ]; do shift; done\nshift\nexec {sys.executable} "$@"',
    "sacct": '#!/bin/sh\necho "JobID|State|NodeList"\ncat "$(dirname "$0")/ended"',
    "ended": "",
}


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (folder := tmp_path / "slurm").mkdir()
    for name, text in PROGRAMS.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("MAX_ARRAY_SIZE", "2")
    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 0)
    return ["hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=5"]


@pytest.fixture
def jobs(monkeypatch, tmp_path):
    """Replaces the training by a mark for each seed. Some seeds' processes get a signal first."""

    def install(signals):
        def job(config, **rest):
            if config.seed in signals:
                signal.raise_signal(signals[config.seed])
            (tmp_path / f"{config.seed}.done").touch()

        monkeypatch.setattr(asc.cli.train, "train", job)
        return lambda: sorted(int(path.stem) for path in tmp_path.glob("*.done"))

    return install


def failed(result):
    return [line for line in result.err.splitlines() if line.startswith("Failed: ")]


def test_slurm_goes_on_after_a_time_limit_and_a_kill_in_arrays_that_it_accepts(train, slurm, jobs):
    done = jobs({0: signal.SIGUSR2, 2: signal.SIGKILL})
    result = train("-m", *slurm, "hydra.sweeper.max_batch_size=2", "seed=range(5)")
    assert (result.status, done()) == (1, [1, 3, 4])
    late, killed = failed(result)
    assert ("seed=0: " in late, "ran out of time" in late) == (True, True)
    assert ("seed=2: " in killed, "without a result" in killed) == (True, True)


def test_a_batch_fits_slurms_default_array(train):
    assert "max_batch_size: 1000" in train("--cfg", "hydra", "--package", "hydra.sweeper").out


def test_slurms_refusal_is_passed_on(train, slurm):
    result = train("-m", *slurm, "seed=range(3)")
    assert (result.status, "Invalid job array specification" in result.err) == (1, True)


def test_a_machine_without_slurm_gets_a_message(train, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = train("-m", "hydra/launcher=submitit_slurm")
    assert (result.status, "srun" in result.err) == (1, True)


def test_joblib_names_the_job_whose_worker_is_killed(train, jobs):
    done = jobs({1: signal.SIGKILL})
    result = train("-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "seed=range(4)")
    assert (result.status, done()) == (1, [0, 2, 3])
    assert result.err.count("run again") == 1
    assert ["seed=1: " in line for line in failed(result)] == [True]


def test_an_experiment_that_loses_a_job_writes_its_report(train, slurm, write_tones, tmp_path, monkeypatch):
    usual = asc.cli.train.train

    def job(config, **rest):
        return signal.raise_signal(signal.SIGUSR2) if config.model.name == "svm" else usual(config, **rest)

    monkeypatch.setattr(asc.cli.train, "train", job)
    root = write_tones(tmp_path / "data", {"a": 2, "b": 2})
    small = [f"data.root={root}", "data.fold=1", "optimiser.epochs=1", "model.level_db=1"]
    result = train("experiment=bottleneck_table1", *slurm, *small)
    systems = json.loads((tmp_path / "runs/report/report.json").read_text())["systems"]
    assert (result.status, [system["name"] for system in systems]) == (1, ["mlp"])
    assert ["model=svm" in line for line in failed(result)] == [True]

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import asc
import asc.code_version
import asc.training.dictionary
from asc.models.saved import load_model

TRAIN = Path(__file__).parents[2] / "train.py"


@pytest.fixture
def small(tmp_path, write_tones):
    return [f"data.root={write_tones(tmp_path / 'data', {'a': 2, 'b': 2, 'c': 2})}", "trainer.max_epochs=1"]


def as_a_process(tmp_path, *arguments):
    command = [sys.executable, TRAIN, f"cache_dir={tmp_path / 'cache'}", f"output_dir={tmp_path / 'runs'}", *arguments]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def results(runs):
    return {run.name: (run / "predictions.csv").read_text() for run in runs}


def test_a_sweep_shares_fits_and_runs_a_model_without_a_dictionary_once(train, small, monkeypatch):
    fits, factorise = [], asc.training.dictionary.factorise
    monkeypatch.setattr(asc.training.dictionary, "factorise", lambda *given: fits.append(given[1]) or factorise(*given))
    sweep = ["-m", "model=nmf,tnmf_as,dnn_cqt", "model.n_components=4,8", *small]
    first = train(*sweep)
    assert [run.name.partition("-fold")[0] for run in first.runs] == [
        "dnn_cqt",
        "nmf-k4",
        "nmf-k8",
        "tnmf_as-k4",
        "tnmf_as-k8",
    ]
    assert fits == [4, 8]
    assert train(*sweep).out.count("already finished") == 6
    assert train(*sweep, "force=true").out.count("trained in") == 5
    assert fits == [4, 8, 4, 8]


def test_changed_data_settings_or_source_make_a_new_run(train, small, tmp_path, write_tones, monkeypatch):
    command = ["model.n_components=4", *small]
    assert len(train(*command).runs) == 1
    assert len(train(*command, "model.l1=0.1").runs) == 2
    write_tones(tmp_path / "data", {"a": 1}, seconds=1.2)
    assert len(train(*command).runs) == 3
    source = shutil.copytree(asc.code_version.PACKAGE, tmp_path / "asc", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(asc.code_version, "PACKAGE", source)
    before = len(train(*command).runs)
    text = (source / "nn/unrolled.py").read_text()
    (source / "nn/unrolled.py").write_text("# A comment.\n\n" + text.replace('"""Over-relaxed', '"""Relaxed'))
    assert len(train(*command).runs) == before == 3
    with (source / "nn/unrolled.py").open("a") as stream:
        stream.write("PENALTY = 0.4\n")
    assert len(train(*command).runs) == before + 1


def test_a_failed_job_leaves_the_others_finished(train, small):
    result = train("-m", "model.n_components=0,4", *small)
    assert (result.status, len(result.runs)) == (1, 1)
    assert "model.n_components=0 is not valid" in result.err


def test_a_damaged_stage_is_redone(train, small, tmp_path):
    first = train("model.n_components=4", *small)
    survey, dictionary = (tmp_path / "cache/stages").glob("*.pt")
    for stage in (survey, dictionary):
        stage.write_bytes(stage.read_bytes()[:-100])
    assert results(train("model.n_components=4", *small, output="again").runs) == results(first.runs)


def test_a_killed_sweep_resumes_to_the_same_numbers(train, small, tmp_path):
    sweep = ["-m", "model.n_components=4", "seed=range(8)", *small]
    with as_a_process(tmp_path, *sweep) as process:
        while len(list(tmp_path.glob("runs/*/config.yaml"))) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/metrics.json")}
    assert 2 <= len(kept) < 8
    resumed = train(*sweep)
    assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
    assert results(resumed.runs) == results(train(*sweep, "force=true", output="whole").runs)


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
def test_launchers_run_jobs_side_by_side(small, tmp_path, launcher):
    with as_a_process(
        tmp_path, "-m", *f"hydra/launcher={launcher}".split(), "model.n_components=4", "seed=0,1", *small
    ) as process:
        printed, _ = process.communicate()
    assert process.returncode == 0, printed
    assert len(list(tmp_path.glob("runs/*/metrics.json"))) == 2


def test_an_experiment_covers_the_datasets_folds_and_reports(train, small, tmp_path):
    result = train("experiment=final_system", "model.n_components=4", "seed=0,1", *small)
    assert (result.status, len(result.runs)) == (0, 2 * 2 * 2)
    systems = json.loads((tmp_path / "runs/report/report.json").read_text())["systems"]
    assert {system["name"]: system["n_runs"] for system in systems if "fusion" not in system["name"]} == {
        "dnn_m": 4,
        "tnmf_as": 4,
    }
    configs = [(run / "config.yaml").read_text() for run in result.runs]
    assert all("name: sgd" in text or "solver: exact" in text for text in configs)


def test_best_ends_with_one_model_of_everything(train, small, tmp_path, tiny_encoder):
    result = train("experiment=best", f"features.encoder={tiny_encoder()}", *small)
    assert [run.name.split("-")[1] for run in result.runs] == ["fold1", "fold2", "foldall"]
    model = result.runs[-1] / "model.pt"
    assert str(model) in result.out
    assert [(member.name, len(member.trained_on)) for member in load_model(model).members] == [
        (name, 2 * 6)  # the bytes and the samples of each file
        for name in ("tnmf_as", "dnn_m", "cnn", "pretrained")
    ]
    assert asc.load(model).predict(tmp_path / "data/b/0-0.wav").label == "b"


def test_a_trial_of_an_experiment_ends_well_without_a_report(train, small, tmp_path):
    result = train("experiment=best", "model=scratch", "trainer.fast_dev_run=true", *small)
    assert result.status == 0
    assert not list(tmp_path.rglob("report.html"))


def test_an_experiment_takes_flags_repeated_keys_and_ranges_as_training_does(train, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "experiments/experiment").mkdir(parents=True)
    (tmp_path / "experiments/experiment/mine.yaml").write_text("{sweeps: [{model: nmf}], refit: true}")
    own = ["seed=range(3,5)", "model.n_components=4,8", "data.fold=2", "output_dir=last"]
    assert train("--config-dir", "experiments", "experiment=mine", *own, *small).status == 0
    assert len(list(tmp_path.glob("last/nmf-*-fold2-*"))) == 4
    assert [run.name[:-11] for run in tmp_path.glob("last/*foldall*")] == ["nmf-k4-foldall-seed3"]
    assert (tmp_path / "last/report/report.json").exists()


def test_an_experiment_on_data_without_folds_says_so_once(train, tmp_path, write_tones):
    result = train("experiment=table1", f"data.root={write_tones(tmp_path / 'data', {'a': 1, 'b': 1})}")
    assert (result.status, result.err.count("No fold can be made")) == (1, 1)


def test_naming_a_model_keeps_its_own_rows_of_a_table(train, small):
    result = train("experiment=table1", "model=dnn_cqt", "seed=0", "data.fold=1", *small)
    (run,) = result.runs  # not also with the baseline's optimiser, or in stereo
    assert "name: sgd" in (run / "config.yaml").read_text()


def test_a_name_that_starts_with_a_tilde_is_no_home_folder(train):
    assert "~nobody-here" in train("data.root=~nobody-here/clips").err

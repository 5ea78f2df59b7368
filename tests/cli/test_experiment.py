import json

import pytest


@pytest.fixture
def small(tmp_path, write_tones):
    root = write_tones(tmp_path / "data", {"a": 2, "b": 2})
    return [f"data.root={root}", "trainer.max_epochs=1", "data.fold=1", "seed=0", "model.solver=unrolled"]


def systems(tmp_path):
    return json.loads((tmp_path / "runs/report/report.json").read_text())["systems"]


@pytest.mark.parametrize(
    ("own", "members"),
    [
        ("model.n_components=4", ["dnn_m", "tnmf_as K=4"]),
        ("model.n_components=4 data.channels=mono", ["dnn_m", "tnmf_as K=4"]),
        ("model.n_components=2,4", ["dnn_m K=2", "dnn_m K=4", "tnmf_as K=2 stereo", "tnmf_as K=4 stereo"]),
    ],
)
def test_the_final_system_is_fused_at_any_size_and_without_strangers(train, small, tmp_path, own, members):
    train("model.n_components=3", *small)
    assert train("experiment=final_system", *own.split(), *small).status == 0
    (fusion,) = [system["members"] for system in systems(tmp_path) if system["members"]]
    assert len(fusion) == len(members)
    assert all(name.startswith(start) for name, start in zip(fusion, members, strict=True))


def test_an_experiment_goes_on_after_a_failed_job_and_fails_at_its_end(train, small, tmp_path):
    result = train("experiment=final_system", "model.n_components=4", "model.nu=0", *small)
    assert (result.status, [system["name"] for system in systems(tmp_path)]) == (1, ["dnn_m"])
    assert [
        line.partition(":")[0] for line in result.err.splitlines() if "mono" not in line and "ignored" not in line
    ] == ["Failed", "Error"]
    assert "Error: model.nu=0 is not valid" in result.err


def test_an_experiment_whose_jobs_all_fail_names_their_mistake_and_not_the_reports(train, small):
    result = train("experiment=final_system", "model.n_components=0", *small)
    assert result.err.splitlines()[-1].startswith("Error: model.n_components=0 is not valid")


def test_a_bug_in_a_job_is_raised_as_it_is(train, small, monkeypatch):
    monkeypatch.setattr("asc.cli.train.choose_split", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError, match=r"In the job: .*seed=0"):
        train("-m", *small)


def test_table1_averages_every_seed_and_fuses_four(train, small, tmp_path):
    own = [each for each in small if each != "seed=0"]
    assert train("experiment=table1", "model=nmf", "model.n_components=2", "seed=range(5)", *own).status == 0
    assert {system["name"]: system["n_runs"] for system in systems(tmp_path)} == {"nmf": 5, "nmf fusion": 4}


@pytest.mark.parametrize("text", ["{common: '', sweeps: [model=nmf], report: []}", "# @package _global_\nseed: 1"])
def test_an_experiment_of_another_form_is_told_the_right_one(train, small, tmp_path, text):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/own.yaml").write_text(text)
    result = train("--config-dir", str(tmp_path / "conf"), "experiment=own", *small)
    assert (result.status, "list of mappings" in result.err) == (1, True)

import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from sklearn.metrics import confusion_matrix
from torchmetrics.functional.classification import multiclass_calibration_error

from asc.evaluation.metrics import score
from asc.evaluation.predictions import Predictions
from asc.files import read_csv


def test_scores_are_means_over_folds_and_the_spread_is_over_seeds(add_run, made_up, evaluate):
    runs = {(f, s): made_up(f, s, n_clips=20 * f) for f, s in product((1, 2), (0, 1, 2))}
    folders = {key: add_run("tnmf_as", *key, predictions=runs[key], under=f"deep/{key[1]}") for key in runs}
    system = evaluate()["systems"]["tnmf_as"]

    by_seed = [np.mean([score(runs[fold, seed])["accuracy"] for fold in (1, 2)]) for seed in range(3)]
    assert (system["accuracy"], system["std"]) == pytest.approx((np.mean(by_seed), np.std(by_seed, ddof=1)))
    assert (system["n_runs"], system["flags"], system["training_seconds"]) == (6, [], 3.0)
    for metric in ("macro_accuracy", "log_loss"):
        assert system[metric] == pytest.approx(np.mean([score(run)[metric] for run in runs.values()]))
    shares = np.mean([confusion_matrix(run.labels, run.predicted, normalize="true") for run in runs.values()], axis=0)
    np.testing.assert_allclose(system["confusion"], shares, atol=1e-4)
    assert list(system["per_class"].values()) == pytest.approx(shares.diagonal())

    on_a = []
    for key, run in runs.items():
        devices = [row[2] for row in read_csv(folders[key] / "clips.csv")[1:]]
        on_a.append(np.mean([a == b for a, b, d in zip(run.labels, run.predicted, devices, strict=True) if d == "a"]))
    assert system["per_device"]["a"] == pytest.approx(np.mean(on_a))
    assert system["per_city"] == {}


def test_calibration_error_agrees_with_torchmetrics(add_run, made_up, evaluate):
    run = made_up(n_clips=300)
    add_run(predictions=run)
    expected = multiclass_calibration_error(torch.tensor(run.log_probabilities).exp(), torch.arange(300) % 3, 3, 10)
    assert evaluate()["systems"]["tnmf_as"]["calibration_error"] == pytest.approx(expected.item(), abs=1e-5)


def test_votes_are_scored_as_cast_and_an_untested_class_is_left_out(add_run, evaluate, capsys):
    scores = np.log(np.tile([0.2, 0.7, 0.1], (10, 1)))
    run = Predictions(["A", "B", "C"], list("0123456789"), ["A"] * 9 + ["B"], ["A"] * 10, scores)
    add_run(predictions=run)
    for scored in (evaluate()["systems"]["tnmf_as"], score(run)):
        assert (scored["accuracy"], scored["macro_accuracy"], scored["per_class"]) == (0.9, 0.5, {"A": 1, "B": 0})
    assert "50.0" in capsys.readouterr().out


def test_the_table_has_a_row_a_model_and_a_column_a_size(add_run, evaluate, capsys):
    for size, seed in product((1024, 256), (0, 1)):
        add_run("tnmf_as", seed=seed, settings={"model.n_components": size}, folds=[1])
    add_run("baseline", folds=[1])
    systems = evaluate("fuse=[]")["systems"]
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:5]]

    def cell(name):
        return [f"{100 * systems[name]['accuracy']:.1f}", "±", f"{100 * systems[name]['std']:.1f}"]

    assert rows == [
        ["System", "K=256", "K=1024", "Other"],
        ["baseline", cell("baseline")[0]],
        ["tnmf_as", *cell("tnmf_as K=256"), *cell("tnmf_as K=1024")],
        ["tnmf_as", "fusion", cell("tnmf_as K=256 fusion")[0], cell("tnmf_as K=1024 fusion")[0]],
    ]


def test_the_page_colours_only_differences_beyond_doubt(add_run, made_up, evaluate, tmp_path):
    for model, skill in [("a", 9), ("b", 9), ("c", 0)]:
        add_run(model, predictions=made_up(skill=skill))
    evaluate("fuse=[]")
    page = (tmp_path / "report/report.html").read_text()
    assert (page.count('class="ahead"'), page.count('class="behind"')) == (2, 3)  # c against the best, and every pair


def test_gaps_and_changes_are_flagged(add_run, evaluate):
    add_run("nmf", 1)
    add_run("tnmf", 1, source="old")
    add_run("tnmf", 2)
    for fold, seed in [(1, 0), (2, 0), (1, 1)]:
        add_run("dnn_m", fold, seed)
    systems = evaluate()["systems"]
    assert (systems["nmf"]["flags"], systems["nmf"]["missing_folds"]) == (["missing folds: 2"], [2])
    assert "source code" in systems["tnmf"]["flags"][0]
    assert (systems["dnn_m"]["flags"], systems["dnn_m"]["n_seeds"]) == (["seed 1 is missing folds: 2"], 1)


def test_only_the_latest_finished_run_counts(add_run, evaluate, tmp_path):
    latest = add_run(requested=10)
    add_run(requested=5)
    (add_run(requested=20) / "metrics.json").unlink()
    (add_run(seed=1) / "run.json").unlink()
    add_run(fold="all")
    (tmp_path / "loop").symlink_to(tmp_path)
    report = evaluate()
    assert report["systems"]["tnmf_as"]["runs"] == [latest.name]
    assert [note.split(".")[0] for note in report["notes"][:2]] == [
        "Unfinished runs skipped: 2",
        "Older runs skipped: 1",
    ]
    assert "data.fold=all" in report["notes"][2]


def test_unlabelled_runs_get_submissions_and_no_scores(add_run, made_up, evaluate, tmp_path):
    for fold in (1, 2):
        add_run(fold=fold, predictions=replace(made_up(seed=fold), labels=[None] * 30))
    systems = evaluate()["systems"]
    assert [(each["accuracy"], len(each["submissions"])) for each in systems.values()] == [(None, 2), (None, 1)]
    fusion = systems["tnmf_as fusion"]
    fused = Predictions.load(tmp_path / "report" / fusion["predictions"][0])
    lines = (tmp_path / "report" / fusion["submissions"][0]).read_text().splitlines()
    assert lines == [f"{name}\t{label}" for name, label in zip(fused.ids, fused.predicted, strict=True)]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("run.json", '"format": 1', '"format": 99', "Upgrade asc"),
        ("config.yaml", "data:", "date:", "did not write"),
        ("predictions.csv", "wav,bus,", "wav,tram,", "no column for 'tram'"),
        ("predictions.csv", "1-3.wav,bus,", "1-3.wav,", "cells are missing"),
        ("predictions.csv", "1-3.wav", "1-4.wav", "repeats a clip"),
        ("clips.csv", "1-3.wav", "other.wav", "lacks some predicted clips"),
    ],
)
def test_files_that_cannot_be_trusted_are_refused(add_run, refusal, name, old, new, message):
    path = add_run() / name
    path.write_text(path.read_text().replace(old, new))
    assert message in refusal()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "no finished run"), (["+fues=1"], "Did you mean fuse"), (["fuse=[a,[b]]"], "not valid"), (["-m"], "-m")],
)
def test_mistakes_on_the_command_line(refusal, arguments, message):
    assert message in refusal(*arguments)


def test_reporting_imports_neither_torch_nor_lightning(add_run, tmp_path):
    add_run()
    code = (
        "import sys, asc.cli.main as m; assert not m.main(sys.argv[1:]); print({'torch', 'lightning'} & {*sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", code, "evaluate", f"runs={tmp_path}"])
    assert output.splitlines()[-1] == b"set()"

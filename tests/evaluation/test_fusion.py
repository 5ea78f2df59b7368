from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax

from asc.evaluation.metrics import score
from asc.evaluation.predictions import Predictions


def fusions(report):
    return {name: system["members"] for name, system in report["systems"].items() if system["members"]}


def backwards(run):
    lists = (run.classes, run.ids, run.labels, run.predicted)
    return Predictions(*(each[::-1] for each in lists), run.log_probabilities[::-1, ::-1])


def test_runs_of_one_fold_are_fused_with_clips_and_classes_aligned_by_name(add_run, made_up, evaluate, tmp_path):
    runs = {(fold, seed): made_up(fold, seed) for fold, seed in product((1, 2), (0, 1, 2))}
    for (fold, seed), run in runs.items():
        add_run("dnn_m" if seed == 2 else "nmf", fold, seed, predictions=backwards(run) if seed else run)
    systems = evaluate()["systems"]
    for name, seeds in [("nmf fusion", (0, 1)), ("fusion of dnn_m + nmf", (0, 1, 2))]:
        saved = [Predictions.load(tmp_path / "report" / path) for path in systems[name]["predictions"]]
        for fold, fused in zip((1, 2), saved, strict=True):
            expected = log_softmax(np.mean([runs[fold, seed].log_probabilities for seed in seeds], axis=0), axis=1)
            rows = [runs[fold, 0].ids.index(clip) for clip in fused.ids]
            np.testing.assert_allclose(fused.log_probabilities, expected[rows], atol=1e-5)
            assert fused.predicted == [fused.classes[index] for index in expected[rows].argmax(1)]
        assert systems[name]["accuracy"] == pytest.approx(np.mean([score(each)["accuracy"] for each in saved]))
        assert systems[name]["n_runs"] == 2 * len(seeds)


def test_folds_that_all_test_the_same_clips_are_fused_together(add_run, made_up, evaluate):
    for fold, seed in product((1, 2), (0, 1)):
        add_run("nmf", fold, seed, predictions=made_up(1, 2 * fold + seed))
    fusion = evaluate()["systems"]["nmf fusion"]
    assert (fusion["folds"], fusion["n_runs"], fusion["flags"], len(fusion["predictions"])) == (["all"], 4, [], 1)


def test_a_fusion_covers_the_folds_that_all_members_have(add_run, evaluate):
    for model, fold in [("a", 1), ("a", 2), ("b", 2)]:
        add_run(model, fold)
    fusion = evaluate()["systems"]["fusion of a + b"]
    assert (fusion["folds"], fusion["n_runs"], fusion["missing_folds"]) == ([2], 2, [1])


@pytest.mark.parametrize("fault", ["fold", "clips", "labels", "classes"])
def test_runs_that_do_not_line_up_are_not_fused(add_run, made_up, evaluate, refusal, fault):
    first = made_up()
    add_run("a", predictions=first, test="same")
    other = {
        "fold": made_up(2),
        "clips": made_up(n_clips=29),
        "labels": replace(first, labels=first.labels[::-1]),
        "classes": replace(first, classes=[*first.classes, "x"], log_probabilities=np.full((30, 4), np.log(0.25))),
    }[fault]
    add_run("b", 2 if fault == "fold" else 1, predictions=other, test="same")
    report = evaluate()
    assert not fusions(report)
    assert "cannot be fused" in report["notes"][0]
    assert "cannot be fused" in refusal("fuse=[a,b]")


ELSEWHERE = {"settings": {"data.root": "/other"}}


@pytest.mark.parametrize(
    "difference",
    [{"dataset": "e", **ELSEWHERE}, {"test": "bytes", **ELSEWHERE}, {"settings": {"data.validation": True}}],
)
def test_other_data_and_validation_runs_stand_apart(add_run, evaluate, refusal, difference):
    add_run("a")
    add_run("b")
    add_run("c", **difference)
    report = evaluate()
    assert fusions(report) == {"fusion of a + b": ["a", "b"]}
    assert all("c" not in (pair["a"], pair["b"]) for pair in report["comparisons"])
    assert len({dataset["name"] for dataset in report["datasets"]}) == 2
    assert "same clips" in refusal("fuse=[a,c]")


def test_members_are_chosen_by_model_name_or_settings(add_run, evaluate, refusal, tmp_path):
    for size, channels in product((256, 512), ("mono", "stereo")):
        add_run("tnmf_as", settings={"model.n_components": size, "data.channels": channels})
    add_run("dnn_m", settings={"model.n_components": 1024, "data.channels": "stereo"})

    assert list(fusions(evaluate())) == ["fusion of all 5"]
    assert [len(members) for members in fusions(evaluate("fuse=[tnmf_as]")).values()] == [4]
    report = evaluate("fuse=[['tnmf_as K=512 stereo','dnn_m K=1024 stereo'],['tnmf_as mono']]")
    assert list(fusions(report).values()) == [["dnn_m", "tnmf_as K=512 stereo"], ["tnmf_as K=256", "tnmf_as K=512"]]
    assert len(list(tmp_path.glob("report/predictions/*"))) == 2  # those of the earlier fusions are gone

    assert "No system is 'dnn_m K=16'" in refusal("fuse=[tnmf_as,'dnn_m K=16']")
    report = evaluate("fuse=[tnmf_as,'dnn_m K=16']", "skip_absent=true")
    assert not fusions(report)
    assert "left out" in report["notes"][0]


def test_fusions_take_only_as_many_seeds_as_asked(add_run, made_up, evaluate, tmp_path):
    for model, seed in product(("nmf", "dnn_m"), (10, 3, 2)):
        add_run(model, 1, seed, predictions=made_up(1, seed))
    systems = evaluate("fuse_seeds=2")["systems"]
    assert [systems[name]["n_runs"] for name in ("nmf", "nmf fusion", "fusion of dnn_m + nmf")] == [3, 2, 4]
    (path,) = systems["nmf fusion"]["predictions"]
    expected = log_softmax(np.mean([made_up(1, seed).by_name().log_probabilities for seed in (2, 3)], axis=0), axis=1)
    np.testing.assert_allclose(Predictions.load(tmp_path / "report" / path).log_probabilities, expected, atol=1e-5)

"""Runs that an earlier asc stored, trained on synthetic tones. They are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asc
from asc.cli.main import main
from asc.evaluation.predictions import Predictions
from asc.windows import AudioBatch

RUNS = sorted(path.parent for path in Path(__file__).parent.glob("format*/*/predictions.csv"))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name.partition('-')[0]}")
def test_a_stored_model_predicts_what_it_did(run, write_tones, tmp_path):
    tones = write_tones(tmp_path, {"low": 4, "high": 4}, seconds=1.3)
    stored = Predictions.load(run / "predictions.csv")
    found = asc.load(run).predict([tones / name for name in stored.ids])
    for prediction, expected in zip(found, stored.log_probabilities, strict=True):
        assert prediction.log_probabilities == pytest.approx(expected, abs=1e-3)


def test_stored_runs_are_reported_with_their_scores(tmp_path):
    shutil.copytree(Path(__file__).parent / "format1", tmp_path / "runs")
    assert main(["evaluate", f"runs={tmp_path / 'runs'}", "fuse=[]"]) == 0
    systems = json.loads((tmp_path / "runs/report/report.json").read_bytes())["systems"]
    assert {system["runs"][0]: system["accuracy"] for system in systems} == {
        path.parent.name: json.loads(path.read_bytes())["accuracy"] for path in tmp_path.glob("runs/*/metrics.json")
    }
    assert len(systems) == 8


def test_a_stored_finished_model_cuts_silence_and_measures_distance_as_it_did(write_tones, tmp_path):
    tones, stored = write_tones(tmp_path, {"low": 4, "high": 4}, seconds=1.3), Path(__file__).parent / "format3"
    predictor = asc.load(stored / "finished.pt")
    for name, expected in json.loads((stored / "finished.json").read_bytes()).items():
        samples = np.pad(soundfile.read(tones / name, dtype="float32")[0], 9000)
        (scored,) = predictor.module.score_batches([AudioBatch(samples[None, None], 16000)], closed=False)
        found = [*predictor.predict(samples, 16000).log_probabilities, scored.remoteness.item()]
        assert found == pytest.approx(expected, rel=1e-2, abs=1e-3)

"""Detectors and a tagger that an earlier asc stored, trained on synthetic tones. They are never written again."""

import json
import shutil
from pathlib import Path

import pytest

import asc

STORED = Path(__file__).parents[1] / "stored/format4"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_finds_what_it_did(name, sounds):
    events = [
        (onset + 0.23 * 7, offset + 0.23 * 7, label)
        for onset, offset, label in [(1, 2.2, "low"), (4, 5.5, "high"), (5, 6.5, "low")]
    ]
    model, samples = asc.load(STORED / name), sounds.scene(events, 12, seed=7)
    if model.module.task.is_timed:
        assert [list(each) for each in model.detect(samples, 16000)] == [
            pytest.approx(each, abs=1e-3) for each in EXPECTED[name]
        ]
    else:
        tags = model.predict(samples[40000:60000], 16000)
        assert [tags.labels, tags.log_odds] == [EXPECTED[name][0], pytest.approx(EXPECTED[name][1], abs=1e-2)]


def test_stored_runs_are_reported_with_their_scores(command, tmp_path):
    runs = shutil.copytree(STORED, tmp_path / "runs")
    assert command("evaluate", f"runs={runs}")[0] == 0
    sections = json.loads((runs / "report/report.json").read_bytes())["events"]
    found = {system["runs"][0]: system["average_precision"] for each in sections for system in each["systems"]}
    assert found == {
        name: json.loads((runs / name / "metrics.json").read_bytes())["average_precision"] for name in EXPECTED
    }

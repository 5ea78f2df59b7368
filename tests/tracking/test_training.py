import json
import socket
from unittest.mock import patch

import numpy as np
import pytest
import soundfile

from asc.cli.main import main
from asc.evaluation.predictions import Predictions
from asc.models.saved import save_model
from asc.tracking.connection import PATIENCE


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, isolated):
    """Three jobs on noise, without a key. The first meets a full disk, and the third uploads audio."""
    isolated()
    home, noise = tmp_path_factory.mktemp("sweep"), np.random.default_rng(0)
    for label in ("<b>", "007"):
        (home / "noise" / label).mkdir(parents=True)
        for clip in range(20):
            soundfile.write(home / "noise" / label / f"{clip}.wav", 0.1 * noise.normal(size=4000), 8000)
    faults = [OSError("No space left on device")]

    def save_unless_first(models, path):
        if faults:
            raise faults.pop()
        save_model(models, path)

    common = [f"data.root={home / 'noise'}", f"cache_dir={home / 'cache'}", "features=mel", "logger=wandb"]
    common += ["model.n_components=4", "trainer.max_epochs=2", f"output_dir={home / 'runs'}"]
    with patch("asc.training.run.save_model", save_unless_first):
        assert main(["train", "-m", "model=dnn_m", "optimiser.rate=0.001,0.002", *common]) == 1
    assert main(["train", "model=tnmf_as", "logger.upload_audio=true", "data.decision_seconds=0.5", *common]) == 0
    failed, fine = sorted((home / "runs").glob("dnn_m*"), key=lambda folder: (folder / "metrics.json").exists())
    return failed, fine, next((home / "runs").glob("tnmf_as*"))


def table(log, key):
    return json.loads(log["file"](key).read_bytes())


def test_each_job_of_a_sweep_is_a_closed_run_of_one_group(sweep, logged):
    failed, fine = map(logged, sweep[:2])
    assert (failed["exit_codes"], fine["exit_codes"]) == ([1], [0])
    assert failed["run"].run_id != fine["run"].run_id
    assert failed["run"].run_group == fine["run"].run_group != ""
    assert failed["config"]["system"] != fine["config"]["system"]
    expected = {"model": "dnn_m", "n_components": 4, "fold": 1, "seed": 0, "dataset": "noise", "optimiser_rate": 0.002}
    assert fine["config"].items() >= expected.items()


def test_a_run_mirrors_its_folder(sweep, logged):
    folder, log = sweep[1], logged(sweep[1])
    assert [row["epoch"] for row in log["history"] if "network/loss" in row][:2] == [1, 2]
    assert log["last"]["accuracy"] == json.loads((folder / "metrics.json").read_bytes())["accuracy"]
    assert log["file"]("confusion").read_bytes() == (folder / "confusion.png").read_bytes()
    assert log["file"]("dictionary").read_bytes().startswith(b"\x89PNG")
    predictions = Predictions.load(folder / "predictions.csv")
    decisions = zip(predictions.ids, predictions.labels, predictions.predicted, strict=True)
    wrong = {decision for decision in decisions if decision[1] != decision[2]}
    assert {tuple(row[:3]) for row in table(log, "misclassified")["data"]} == wrong != set()
    (model,) = [record.artifact for record in log["records"] if record.artifact.type == "model"]
    assert [entry.path for entry in model.manifest.contents] == ["model.pt"]


def test_audio_goes_only_on_request(sweep, logged):
    def sounds(folder):
        entries = (entry for record in logged(folder)["records"] for entry in record.artifact.manifest.contents)
        return [entry for entry in entries if entry.path.endswith(".wav")]

    assert not sounds(sweep[1])
    assert len(sounds(sweep[2])) == len(table(logged(sweep[2]), "misclassified")["data"]) > 0
    assert soundfile.info(sounds(sweep[2])[0].local_path).duration == 0.5


def test_nothing_about_the_machine_or_the_code_is_logged(sweep, logged):
    log = logged(sweep[1])
    assert not {record.WhichOneof("record_type") for record in log["records"]} & {"stats", "environment", "output_raw"}
    assert socket.gethostname() != log["run"].host
    assert not log["run"].git.commit
    assert str(sweep[1].parents[1]) not in str(log["config"])
    assert [path.name for path in sweep[1].glob("wandb/offline-run-*/files/*")] == ["media"]


def test_a_report_is_a_fusion_run_with_the_final_table(sweep, logged):
    root = sweep[0].parent
    assert main(["evaluate", f"runs={root}", "logger=wandb"]) == 0
    log, report = logged(root / "report"), json.loads((root / "report/report.json").read_bytes())
    assert (log["run"].job_type, log["exit_codes"]) == ("fusion", [0])
    results = table(log, "results")
    rows = [dict(zip(results["columns"], row, strict=True)) for row in results["data"]]
    assert [(row["name"], row["accuracy"]) for row in rows] == [(s["name"], s["accuracy"]) for s in report["systems"]]


def test_a_server_that_fails_during_a_job_costs_nothing(sweep, isolated, server, logged, tmp_path, capfd):
    address, received = server
    isolated(WANDB_BASE_URL=address, WANDB_API_KEY="0" * 40)
    home = sweep[0].parents[1]
    arguments = [f"data.root={home / 'noise'}", f"cache_dir={home / 'cache'}", f"output_dir={tmp_path}", "features=mel"]
    with patch.dict(PATIENCE, finish_timeout=0.5):
        assert (
            main(["train", "model=nmf", "model.n_components=4", "logger=wandb", "logger.project=flaky", *arguments])
            == 0
        )
    (metrics,) = tmp_path.glob("*/metrics.json")
    assert logged(metrics.parent)["last"]["accuracy"] == json.loads(metrics.read_bytes())["accuracy"]
    assert f"wandb sync {metrics.parent}/wandb/run-" in capfd.readouterr().err
    opened = next(request["variables"] for request in received if "upsertBucket" in request.get("query", ""))
    assert [opened.get(key) or None for key in ("host", "program", "commit", "repo")] == [None, "asc", None, None]
    assert str(home) not in str(received)


def test_a_detector_s_scores_and_curves_are_logged(isolated, train, logged, tmp_path):
    isolated()
    brief = ["model=nmf", "model.n_components=8", "model.nmf_rounds=1", "calibrate=false"]
    (folder,) = train("task=detect", "logger=wandb", *brief).runs
    log, metrics = logged(folder), json.loads((folder / "metrics.json").read_bytes())
    for key in ("segment_f1", "event_f1", "average_precision", "false_alarms_per_hour", "psds"):
        assert log["last"][key] == metrics[key]
    assert [row[0] for row in table(log, "per_class")["data"]] == ["bird", "engine", "voice"]
    assert len(table(log, "precision_recall_table")["data"]) == 3 * 51
    assert main(["evaluate", f"runs={tmp_path / 'runs'}", "logger=wandb"]) == 0
    assert metrics["psds"] in table(logged(tmp_path / "runs/report"), "event_results")["data"][0]

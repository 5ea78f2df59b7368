import json
from itertools import count

import numpy as np
import pytest
import yaml
from scipy.special import log_softmax

from asc.cli.main import main
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs import run_folder
from asc.files import digest, write_csv

CLASSES = ["bus", "cafe", "park"]


def made_up(fold=1, seed=0, classes=CLASSES, n_clips=30, skill=1.0):
    """Noisy predictions on clips that depend on the fold alone."""
    true = np.arange(n_clips) % len(classes)
    noise = np.random.default_rng([fold, seed]).normal(size=(n_clips, len(classes)))
    scores = log_softmax(noise + skill * np.eye(len(classes))[true], axis=1)
    ids = [f"audio/{fold}-{clip}.wav" for clip in range(n_clips)]
    return Predictions(classes, ids, [classes[i] for i in true], [classes[i] for i in scores.argmax(1)], scores)


@pytest.fixture(name="made_up")
def made_up_fixture():
    return made_up


@pytest.fixture
def add_run(tmp_path):
    """Writes a run's folder without training. Settings are given as on the command line: {"data.channels": ...}."""
    numbers = count()

    def add(model="tnmf_as", fold=1, seed=0, settings=None, predictions=None, under="", **facts):
        number = next(numbers)
        config = {
            "model": {"name": model},
            "features": {"_target_": "asc.features.cqt.CQT"},
            "data": {"name": "demo", "root": None, "fold": fold, "channels": "mono", "validation": False},
            "seed": seed,
        }
        for key, value in (settings or {}).items():
            group, name = key.split(".")
            config.setdefault(group, {})[name] = value
        folder = tmp_path / under / f"run-fold{fold}-seed{seed}-{number:x}"
        folder.mkdir(parents=True)
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        known = {"folds": [1, 2], "synthetic": False, "dataset": "d", "source": "s", "requested": number, "test": ""}
        known["seconds"] = {"features": 100.0, "nmf": 1.0, "tnmf": 2.0, "scoring": 50.0}
        scored = False
        if fold != "all":
            predictions = predictions or made_up(fold, number)
            predictions.save(folder / "predictions.csv")
            rows = [[name, f"g{digest(name)[:2]}", "ab"[int(digest(name), 16) % 2], ""] for name in predictions.ids]
            write_csv(folder / "clips.csv", [["id", "group", "device", "city"], *rows])
            known["test"], scored = digest(sorted(predictions.ids)), predictions.labelled.any()
        run_folder.finish(folder, {**known, **facts}, {"n_test": 1} if scored else None)
        return folder

    return add


@pytest.fixture
def evaluate(tmp_path):
    """Runs the command, and gives report.json with its systems by name."""

    def run(*arguments):
        assert main(["evaluate", f"runs={tmp_path}", *arguments]) == 0
        report = json.loads((tmp_path / "report/report.json").read_bytes())
        return {**report, "systems": {system["name"]: system for system in report["systems"]}}

    return run


@pytest.fixture
def refusal(tmp_path, capsys):
    def run(*arguments):
        assert main(["evaluate", f"runs={tmp_path}", *arguments]) == 1
        return capsys.readouterr().err

    return run

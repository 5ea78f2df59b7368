"""Training on data as people keep it, through the command."""

import json

import numpy as np
import soundfile
import yaml

from asc.cli.main import main

SMALL = ("model=nmf", "model.n_components=8", "features=mel")


def test_what_was_understood_is_said_once_before_training(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "birds", {"robin": 2, "wren": 2})
    (root / "notes.md").touch()
    for arguments in ([], ["-m", "data.fold=1,2"], ["experiment=best"]):
        lines = train(f"data.root={root}", *SMALL, *arguments).out.splitlines()
        assert [line[:10].strip() for line in lines[:6]] == ["Data", "Classes", "Groups", "Folds", "Rates", "Ignored"]
        assert lines.count("Data      birds: class folders") == 1


def test_a_list_of_sources_trains_and_is_reported(train, write_tones, tmp_path, capsys):
    folders = write_tones(tmp_path / "my clips", {"robin": 2, "wren": 2})
    listed = write_tones(tmp_path / "survey", {"x": 1, "y": 1, "z": 2}, seed=1)
    (listed / "all.csv").write_text("file,Common Name\nx/1-0.wav,robin\nz/1-0.wav,owl\nz/1-1.wav,owl")
    result = train(f"data.root=[{folders},{listed / 'all.csv'}]", "data.label=Common Name", "data.groups=files", *SMALL)
    assert "3: owl (2 clips, 0.03 min), robin (3 clips, 0.05 min), wren (2 clips, 0.03 min)" in result.out
    data = yaml.safe_load((result.runs[0] / "config.yaml").read_text())["data"]
    assert (data["root"], data["groups"], "layout" in data) == ([str(folders), str(listed / "all.csv")], "files", False)
    assert main(["evaluate", f"runs={tmp_path / 'runs'}"]) == 0


def test_a_folder_above_the_class_folders_is_named(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "project/birds", {"robin": 2, "wren": 2})
    assert f"set data.root={root}\n" in train(f"data.root={root.parent}").err


def test_a_choice_that_the_dataset_cannot_obey_is_refused(train):
    assert "data.groups cannot change data=mixtures" in train("data=mixtures", "data.groups=files").err
    assert "Choose from: auto, folders" in train("data.layout=folder").err


def test_arbitrary_labels_on_parts_of_recordings_cannot_be_learned(train, tmp_path):
    """Each synthetic recording is a chord of its own, so only its other parts would give its label away."""
    rng, time = np.random.default_rng(0), np.arange(8000) / 16000
    for number in range(16):
        chord = np.sin(2 * np.pi * rng.uniform(200, 7000, (6, 1)) * time).mean(0)
        (folder := tmp_path / "cut" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        for part in range(5):
            soundfile.write(folder / f"rec{number:02}_{part:03}.wav", chord / 2 + rng.normal(0, 0.01, 8000), 16000)

    def accuracy(groups):
        arguments = (f"data.root={tmp_path / 'cut'}", f"data.groups={groups}", "model.n_components=32")
        runs = train("-m", "data.fold=1,2,3,4,5", "model=nmf", "features=mel", *arguments, output=groups).runs
        return np.mean([json.loads((run / "metrics.json").read_text())["accuracy"] for run in runs])

    assert accuracy("auto") < 0.75 < 0.9 < accuracy("files")

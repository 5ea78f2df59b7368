import csv
import gzip
import math
from dataclasses import replace
from pathlib import Path

import pytest

from asc.cli.main import main
from asc.data.recording import Recording
from asc.evaluation.predictions import Predictions
from asc.evaluation.submission import challenge_year, save_submission

# As the organisers' validator for 2020 lists them.
HEADER = "filename scene_label airport bus metro metro_station park public_square shopping_mall street_pedestrian"
HEADER += " street_traffic tram"
SMALL = ["model=nmf", "features=mel", "model.n_components=4"]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter="\t"))


def test_probabilities_stand_under_their_classes_and_small_ones_are_kept(made_up, tmp_path):
    predictions = made_up(classes=["tram", "bus", "park"], n_clips=3, skill=30)
    save_submission(tmp_path / "out.txt", predictions, 2020)
    header, *rows = rows_of(tmp_path / "out.txt")
    assert header == HEADER.split()
    assert [row[:2] for row in rows] == [[f"audio/1-{n}.wav", label] for n, label in enumerate(predictions.classes)]
    for row, scores in zip(rows, predictions.log_probabilities, strict=True):
        assert [math.log(float(row[header.index(name)])) for name in predictions.classes] == pytest.approx(
            scores, abs=1e-4
        )
        assert float(row[header.index("airport")]) == 0


@pytest.fixture
def release(tmp_path, write_tones):
    """Writes DCASE lists. Without classes to train on, it is an evaluation set of numbered clips."""

    def write(name, ending=None, seed=0):
        root = tmp_path / name
        clips = sorted(write_tones(root / "audio", {"bus": 3, "park": 3}, seed=seed).glob("*/*.wav"))
        lists = {"train": ["filename\tscene_label"], "test": ["filename"]}
        for number, clip in enumerate(clips):
            label = clip.parent.name
            name = f"audio/{label}-lyon-{number}-1-{ending}.wav" if ending else f"audio/{number}.wav"
            clip.rename(root / name)
            lists["train" if ending and number % 3 else "test"].append(
                name + f"\t{label}" * bool(ending and number % 3)
            )
        (root / "evaluation_setup").mkdir()
        for part, lines in lists.items():
            if lines[1:]:
                (root / f"evaluation_setup/fold1_{part}.csv").write_text("\n".join(lines))
        return root

    return write


@pytest.mark.parametrize(
    ("folder", "ending", "option", "columns"),
    [
        ("TAU-urban-acoustic-scenes-2019-development", "a", "demo", 2),
        ("TAU-urban-acoustic-scenes-2020-mobile-development", "a", "demo", 12),
        ("renamed", "a", "tau2022", 12),
        ("renamed", "s1", "demo", 12),
        ("renamed", "0-a", "demo", 12),
    ],
)
def test_a_run_its_report_and_a_nameless_evaluation_set_get_their_years_format(
    train, release, tmp_path, folder, ending, option, columns
):
    (run,) = train(f"data={option}", f"data.root={release(folder, ending)}", *SMALL).runs
    common = ["evaluate", f"runs={tmp_path / 'runs'}", f"cache_dir={tmp_path / 'cache'}"]
    assert main(common) == 0
    assert main([*common, f"data.root={release('evaluation', seed=1)}"]) == 0
    files = [run / "submission.txt", *(tmp_path / "runs/report").rglob("submissions/*")]
    assert [{len(row) for row in rows_of(path)} for path in files] == [{columns}] * 3
    assert [row[1] for row in rows_of(files[0])[-2:]] == Predictions.load(run / "predictions.csv").predicted


@pytest.mark.parametrize(("trained", "scored", "columns"), [(2019, 2022, 12), (2020, 2019, 2)])
def test_the_evaluation_sets_own_year_comes_first(train, release, tmp_path, trained, scored, columns):
    train(f"data=tau{trained}", f"data.root={release('development', 'a')}", *SMALL)
    root = release(f"TAU-urban-acoustic-scenes-{scored}-mobile-evaluation", seed=1)
    assert main(["evaluate", f"runs={tmp_path / 'runs'}", f"cache_dir={tmp_path / 'cache'}", f"data.root={root}"]) == 0
    (path,) = (tmp_path / "runs/report").rglob("submissions/*")
    assert {len(row) for row in rows_of(path)} == {columns}


def test_runs_that_recorded_no_year_and_their_fusion_take_it_from_their_settings(add_run, made_up, evaluate, tmp_path):
    for seed in (0, 1):
        add_run(seed=seed, settings={"data.name": "tau2020"}, predictions=replace(made_up(), labels=[None] * 30))
    evaluate()
    assert [rows_of(path)[0][:2] for path in tmp_path.glob("report/submissions/*")] == [HEADER.split()[:2]] * 3


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "year"), [("2019", None), ("2020-mobile", 2020), ("2022-mobile", 2022)])
def test_the_real_lists_show_their_format_under_any_folder_name(real_data, name, year):
    (path,) = real_data.glob(f"metadata/TAU-urban-acoustic-scenes-{name}-development/evaluation_setup/fold1_test.*")
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    recordings = [Recording(clip, Path("/renamed", clip), None, clip) for clip in text.decode().split()[1:]]
    assert challenge_year({"data.name": "demo", "data.root": "/renamed"}, recordings) == year

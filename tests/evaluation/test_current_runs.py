"""Which runs count in a report and in a folder of models, after the data has changed or a trial was run."""

import shutil

import pytest

import asc
from asc.cli.main import main
from asc.errors import UserError
from asc.inference.model_files import model_files

SMALL = ["model=nmf", "features=mel", "model.n_components=4"]


@pytest.fixture
def own(tmp_path, write_tones):
    return write_tones(tmp_path / "own", {"a": 3, "b": 3})


@pytest.fixture
def sweep(train, own):
    """Trains, and gives the names of the runs that are new."""
    seen = set()

    def run(*arguments, root=own):
        result = train("-m", *SMALL, f"data.root={root}", *arguments)
        assert result.status == 0, result.err
        new = {folder.name for folder in result.runs} - seen
        seen.update(new)
        return new

    return run


@pytest.fixture
def counting(evaluate, tmp_path):
    """The names of the runs in the report, which must be those that the folder stands for, and the report's notes."""

    def run():
        report = evaluate()
        reported = {name for system in report["systems"].values() for name in system["runs"]}
        assert {file.parent.name for file in model_files([tmp_path / "runs"])} == reported
        return reported, [note.partition(".")[0] for note in report["notes"]]

    return run


def test_after_a_small_class_is_added_the_old_folds_seeds_and_models_are_left_out(
    sweep, counting, own, write_tones, tmp_path, capsys, caplog
):
    old = sweep("data.fold=1,3") | sweep("seed=1") | sweep("model.n_components=2") | sweep("data.fold=all")
    write_tones(own, {"c": 2}, seed=1)
    new = sweep("data.fold=1,2")
    assert counting() == (new, ["Runs on older data skipped: 5"])
    assert all((tmp_path / "runs" / name / "model.pt").exists() for name in old)
    loaded = asc.load(tmp_path / "runs")
    assert (loaded.classes, len(loaded.module.members)) == (["a", "b", "c"], 2)
    caplog.clear()
    assert main(["predict", str(tmp_path / "runs"), str(own / "a/0-0.wav")]) == 0
    assert "Fusing 2 models" in capsys.readouterr().err
    assert caplog.text.count("Runs on older data skipped: 5") == 1


def test_changed_audio_shows_in_a_part_of_a_sweep_and_can_be_changed_back(sweep, counting, own, write_tones, tmp_path):
    first = sweep("data.fold=1,2")
    clip = own / "a/0-0.wav"
    original = clip.read_bytes()
    shutil.copy(write_tones(tmp_path / "other", {"a": 1}, seed=7) / "a/7-0.wav", clip)
    assert clip.stat().st_size == len(original)
    second = sweep("data.fold=3")
    assert counting() == (second, ["Runs on older data skipped: 2"])
    clip.write_bytes(original)
    assert not sweep("data.fold=1")
    assert counting() == (first, ["Runs on older data skipped: 1"])


@pytest.mark.parametrize(("column", "before", "after"), [("group", "123456", "113456"), ("fold", "123123", "213123")])
def test_changed_groups_or_folds_of_the_same_files(sweep, counting, own, tmp_path, column, before, after):
    clips = sorted(own.glob("*/*.wav"))
    manifest = tmp_path / "clips.csv"
    for fold, values in [(1, before), (2, after)]:
        rows = [f"{clip},{clip.parent.name},{value}" for clip, value in zip(clips, values, strict=True)]
        manifest.write_text("\n".join([f"path,label,{column}", *rows]))
        new = sweep(f"data.fold={fold}", root=manifest)
    assert counting() == (new, ["Runs on older data skipped: 1"])


def test_other_uses_of_the_same_data_and_other_datasets_stay(sweep, counting, own, write_tones, tmp_path, caplog):
    other = write_tones(tmp_path / "elsewhere/own", {"a": 2, "b": 2}, seed=1)
    runs = sweep(root=other) | sweep("data.fold=1,2", "data.validation=false,true")
    (own / "a/0-0.wav").touch()
    runs |= sweep("data.decision_seconds=0.5", "data.fold=3")
    assert counting()[0] == runs
    assert "several datasets" in caplog.text
    assert len(sweep("data.fold=all")) + len(runs) == len(model_files([tmp_path / "runs"]))


@pytest.mark.parametrize("change", [{"dataset": "new"}, {"folds": [1, 2, 3]}, {"test": "new"}, {"train": "new"}])
def test_runs_without_a_data_version_are_judged_by_the_facts_that_they_have(add_run, evaluate, tmp_path, change):
    add_run("old", settings={"data.root": str(tmp_path / "x/../birds")}, train="old")
    add_run("new", settings={"data.root": str(tmp_path / "birds")}, **{"train": "old", "data_version": "v", **change})
    assert list(evaluate()["systems"]) == ["new"]


def test_a_report_says_so_when_only_a_run_without_a_test_side_is_current(add_run, refusal):
    add_run()
    add_run(fold="all", dataset="new")
    assert "Runs on older data skipped: 1" in refusal()


def test_a_folder_of_models_follows_links_and_passes_over_hidden_folders(add_run, tmp_path):
    linked, hidden = add_run(under="far"), add_run(seed=1, under="runs/.trash")
    for folder in (linked, hidden):
        (folder / "model.pt").touch()
    (tmp_path / "runs/link").symlink_to(linked)
    assert model_files([tmp_path / "runs"]) == [tmp_path / "runs/link/model.pt"]


@pytest.mark.parametrize("value", ["true", "2"])
def test_a_trial_counts_nowhere(train, sweep, counting, own, write_tones, refusal, tmp_path, value):
    trial = f"trainer.fast_dev_run={value}"
    (name,) = sweep(trial)
    assert "Trial runs skipped: 1" in refusal()
    with pytest.raises(UserError, match="fast_dev_run"):
        asc.load(tmp_path / "runs")
    assert asc.load(tmp_path / "runs" / name).classes == ["a", "b"]

    real = sweep("trainer.fast_dev_run=false")
    write_tones(own, {"c": 2}, seed=1)  # nor does a trial on changed data push the real runs out
    sweep(trial)
    assert counting() == (real, ["Trial runs skipped: 2"])


def test_a_trial_never_becomes_the_latest_model(train, own, tmp_path):
    settings = [*SMALL, f"data.root={own}", "data.fold=all", "calibrate=false"]
    train(*settings)
    latest = (tmp_path / "runs/nmf-latest.pt").read_bytes()
    printed = train(*settings, "seed=1", "trainer.fast_dev_run=true").out
    assert (tmp_path / "runs/nmf-latest.pt").read_bytes() == latest
    assert "This is a trial" in printed
    assert "-latest.pt" not in printed

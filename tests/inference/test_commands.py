import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import asc
from asc.cli.main import main
from asc.models.model import Model
from asc.models.saved import save_model


@pytest.fixture
def command(capsys):
    def call(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return call


def test_predict_names_bad_files_and_finishes_the_rest(command, run, model, tone, write, tmp_path):
    good = [write("in/A.WAV", tone(0, 1)), write("in/z=[é].flac", tone(2, 1))]
    for name in (".DS_Store", "._a.wav", "Thumbs.db", "README", "features.npy", "bad.wav"):
        (tmp_path / "in" / name).write_text("not audio")
    status, out, err = command("predict", run, tmp_path / "in", tmp_path / "gone.wav", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert status == 1
    assert [(row["path"], row["label"]) for row in rows] == [(str(good[0]), "'=1+1"), (str(good[1]), model.classes[2])]
    assert re.findall(r"Error: \S*/(\S+):", err) == ["bad.wav", "gone.wav"]


def test_predict_formats(command, run, model, tone, write, tmp_path):
    path = write("a.wav", tone(1, 3))
    ranked = asc.load(run).predict(path).probabilities
    status, out, _ = command("predict", run, "--top", 2, path, "--format", "json")
    expected = [{"path": str(path), "label": name, "probability": round(share, 6)} for name, share in ranked.items()]
    assert (status, json.loads(out)) == (0, expected[:2])
    header, line = command("predict", run, path)[1].splitlines()
    assert header.split() == ["path", "label", "probability", "then"]
    assert line.split()[:2] == [str(path), model.classes[1]]
    command("predict", run, path, "--blocks", "-o", tmp_path / "blocks.json")
    assert [row["offset"] for row in json.loads((tmp_path / "blocks.json").read_bytes())] == [1.5, 3]


@pytest.mark.parametrize("name", ["predict", "segment"])
def test_an_output_of_unknown_format_is_refused(command, run, tone, write, tmp_path, name):
    arguments = [name, run, write("a.wav", tone(1, 1)), "-o", tmp_path / "out.tsv"]
    assert "no known format" in command(*arguments)[2]
    assert not arguments[-1].exists()
    assert command(*arguments, "--format", "json")[0] == 0


def test_models_are_told_from_audio(command, run, model, tone, write, tmp_path):
    for name in "ab":
        save_model(Model([model]), tmp_path / "runs" / name / "model.pt")
    path = write("a.wav", tone(1, 1))
    status, out, err = command("predict", run / "model.pt", tmp_path / "runs", tmp_path, path, "--format", "json")
    assert (status, len(json.loads(out)), err) == (0, 2, "Fusing 3 models.\n")
    for arguments, cause in [([path, run], "model first"), ([run], "audio too"), ([run, run], "no recordings")]:
        status, out, err = command("predict", *arguments)
        assert (status, out) == (1, "")
        assert cause in err


@pytest.mark.parametrize("name", ["predict", "segment", "embed", "explain"])
def test_a_name_may_start_with_a_tilde_but_not_be_empty(command, model, tone, write, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    save_model(Model([model]), tmp_path / "~old.pt")
    write("~take.wav", tone(0, 1))
    assert command(name, "~old.pt", "~take.wav")[0] == 0
    assert command(name, "~old.pt", "") == (1, "", "Error: A path is empty. Name a file or a folder.\n")


def test_segment_writes_labels_that_serve_as_a_reference(command, run, model, tone, write, tmp_path):
    path = write("$a$.wav", np.concatenate([tone(0, 6), np.zeros(16000), tone(2, 5)]))
    labels, picture = tmp_path / "a.txt", tmp_path / "a.svg"
    assert command("segment", run, path, "-o", labels)[0] == 0
    assert labels.read_text().splitlines()[:2] == ["0.000000\t6.000000\t=1+1", "6.0000000\t8.0000000\tsilence"]
    status, out, err = command("segment", run, path, "--reference", labels, "--picture", picture, "--format", "json")
    assert (status, list(json.loads(out)[0])) == (0, ["onset", "offset", "label", "probability"])
    assert "100.0% of 13.0" in err
    assert f"<!-- {model.classes[2]} -->" in picture.read_text()
    command("segment", run, path, "-o", table := tmp_path / "a.csv")
    assert "100.0% of 13.0" in command("segment", run, path, "--reference", table)[1]
    for rows, cause in [("5,2,a", "is not after the onset"), ("0,5,a\n2,6,b", "different labels")]:
        table.write_text(f"onset,offset,label\n{rows}")
        assert cause in command("segment", run, path, "--reference", table)[2]
    (manifest := tmp_path / "meta.csv").write_text(f"path;label;onset\n$a$.wav;{model.classes[2]};3\nother.wav;x;\n")
    out = command("segment", run, path, "--reference", manifest)[1]
    assert ("50.0% of 10.0" in out, "False alarms: 3.0 s of 3.0 unlabelled s" in out) == (True, True)
    labels.write_text("0\t6000\tx\n")
    assert "in seconds" in command("segment", run, path, "--reference", labels)[2]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_timeline_draws_names_that_no_font_has(command, model, tone, write, tmp_path):
    save_model(Model([replace(model, classes=["\U000f0000", "b", "c"])]), tmp_path / "m.pt")
    path = write("\U000f0001.wav", tone(0, 2))
    assert command("segment", tmp_path / "m.pt", path, "--picture", tmp_path / "a.SVG")[0] == 0
    assert "U000f0000" in (tmp_path / "a.SVG").read_text()


@pytest.mark.parametrize(
    ("name", "suffix"), [("predict", "csv"), ("segment", "txt"), ("embed", "npz"), ("explain", "html")]
)
def test_nothing_is_replaced_unasked(command, run, tone, write, name, suffix):
    path = write("a.wav", tone(0, 1))
    (output := path.with_suffix(f".{suffix}")).write_text("mine")
    before = [each.read_bytes() for each in (output, path, run / "model.pt")]
    assert "--force" in command(name, run, path, "-o", output)[2]
    assert [command(name, run, path, "-o", each, "--force")[0] for each in (path, run / "model.pt")] == [1, 1]
    assert [each.read_bytes() for each in (output, path, run / "model.pt")] == before
    assert command(name, run, path, "-o", output, "--force")[0] == 0
    assert output.read_bytes() != b"mine"


def test_embed_leaves_out_all_of_a_bad_file(command, run, tone, write, tmp_path):
    broken = np.append(tone(1, 300), np.nan)
    paths = [write("a.wav", tone(0, 70)), write("b.wav", broken, subtype="FLOAT"), write("c.wav", tone(2, 1.2))]
    expected = np.concatenate([asc.load(run).embed(path).values for path in paths[::2]])
    assert command("embed", run, *paths, "-o", tmp_path / "out.npz")[0] == 1
    stored = np.load(tmp_path / "out.npz")
    np.testing.assert_allclose(stored["values"], expected, atol=1e-4)
    assert stored["paths"][stored["recording"]].tolist() == [str(paths[0])] * 140 + [str(paths[2])] * 2
    header, *rows = csv.reader(io.StringIO(command("embed", run, *paths)[1]))
    assert header == ["path", "onset", "offset", "feature_0", "feature_1", "feature_2"]
    table = np.array([row[1:] for row in rows], dtype=float)
    np.testing.assert_allclose(table, np.column_stack([stored["onsets"], stored["offsets"], expected]), atol=1e-4)


def test_embed_says_whose_each_column_is(command, run, model, tone, write, tmp_path):
    save_model(Model([replace(model, name="other"), model]), tmp_path / "two.pt")
    arguments = ["embed", run, tmp_path / "two.pt", write("a.wav", tone(0, 1))]
    owners = ["model1_tones", "model2_other", "model3_tones"]
    columns = [f"{owner}_feature_{number}" for owner in owners for number in range(3)]
    assert command(*arguments)[1].splitlines()[0].split(",")[3:] == columns
    command(*arguments, "-o", tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["columns"].tolist() == columns


def test_the_examples_of_the_python_page_run(model, tone, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(Model([model]), tmp_path / "outputs" / "my-run" / "model.pt")
    write("clip.wav", tone(0, 2))
    page = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text()
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["prediction"].label == model.classes[0]
    assert names["slices"].shape == (4, 291)
    assert names["nmf"].dictionary.grad.abs().sum() > 0
    assert names["nmf"].dictionary.min() >= 0

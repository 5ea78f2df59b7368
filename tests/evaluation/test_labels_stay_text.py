import csv
from dataclasses import replace
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from asc.data.recording import Recording
from asc.evaluation.metrics import confusion
from asc.evaluation.plots import confusion_figure, legible
from asc.evaluation.predictions import Predictions
from asc.evaluation.runs.run_folder import write_predictions

LABELS = sorted(
    ["cafe/restaurant", "NA", "007", "café", "<b>", "=1+1", "$\\x$", "雨", "дождь", "id", 'a, "b"', "{{ 1 }}"]
)


def write(folder, predictions):
    return write_predictions(folder, predictions, [Recording(name, Path(name), None, name) for name in predictions.ids])


CONTROLS = ["a\x1b[2Jb", "c\td", "e\nf", "g\x9bh"]
SPELLED = ["a\\x1b[2Jb", "c\\td", "e\\nf", "g\\x9bh"]


def test_control_characters_are_spelled_out_in_a_summary(train, write_tones, tmp_path):
    root = write_tones(tmp_path / "tones", dict.fromkeys(CONTROLS[:3], 2))
    printed = train(f"data.root={root}", "model=nmf", "features=mel", "model.n_components=4").out
    assert printed.replace("\n", "").isprintable()
    assert all(label in next(line for line in printed.split("\n") if "Weakest" in line) for label in SPELLED[:3])


def test_control_characters_are_spelled_out_in_a_report(add_run, made_up, evaluate, tmp_path, capsys):
    for model in CONTROLS[:2]:
        add_run(model, predictions=made_up(classes=CONTROLS), settings={"data.root": f"/{CONTROLS[2]}"})
    assert evaluate()["systems"][CONTROLS[0]]["classes"] == CONTROLS
    printed, page = capsys.readouterr().out, (tmp_path / "report/report.html").read_bytes().decode()
    assert (printed + page).replace("\n", "").isprintable()
    assert all(text in printed for text in SPELLED[:3])
    assert all(f"<th>{text}</th>" in page for text in SPELLED)


def test_a_submission_keeps_one_line_for_a_clip(tmp_path, made_up):
    write(tmp_path, replace(made_up(classes=CONTROLS, n_clips=4, skill=99), labels=[None] * 4))
    assert [line.split("\t")[1] for line in (tmp_path / "submission.txt").read_text().splitlines()] == SPELLED


@pytest.mark.filterwarnings("error")
def test_in_a_runs_files(tmp_path, made_up):
    predictions = made_up(classes=LABELS)
    assert list(write(tmp_path, predictions)["per_class"]) == LABELS
    loaded = Predictions.load(tmp_path / "predictions.csv")
    assert (loaded.classes, loaded.labels, loaded.predicted) == (LABELS, predictions.labels, predictions.predicted)
    with (tmp_path / "predictions.csv").open(encoding="utf-8") as stream:
        assert not any(cell.startswith("=") for row in csv.reader(stream) for cell in row)
    assert (tmp_path / "confusion.png").read_bytes().startswith(b"\x89PNG")


def test_in_the_submission_of_an_unlabelled_run(tmp_path, made_up):
    predictions = replace(made_up(classes=["007", "café"], n_clips=2, skill=99), labels=[None, None])
    assert write(tmp_path, predictions) is None
    assert (tmp_path / "submission.txt").read_bytes() == "audio/1-0.wav\t007\naudio/1-1.wav\tcafé\n".encode()
    assert not (tmp_path / "confusion.png").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [LABELS, ["W" * 90, "b"], [f"class number {index}" for index in range(50)]])
def test_in_the_picture_whose_texts_fit_and_do_not_overlap(classes, made_up):
    figure = confusion_figure(confusion(made_up(classes=classes, n_clips=100)).numpy(), classes)
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in [*figure.axes[0].texts, *figure.texts]]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_shortened_and_undrawable_labels_stay_distinct():
    labels, _ = legible([f"{'a' * 30}{middle}{'z' * 30}" for middle in "12"] + ["\U0010fffd", "\t"])
    assert len(set(labels)) == 4
    assert labels[3].startswith("\\t")


@pytest.mark.browser
def test_in_the_page(add_run, made_up, evaluate, tmp_path, browser_page):
    for seed, model in enumerate(["<script>boom()</script>", "../nmf"]):
        add_run(model, predictions=made_up(seed=seed, classes=LABELS), synthetic=True)
    systems = evaluate()["systems"]
    browser_page.set_viewport_size({"width": 400, "height": 800})
    browser_page.goto((tmp_path / "report/report.html").as_uri())
    assert browser_page.locator(".by-class tbody th").all_inner_texts() == LABELS
    assert browser_page.locator(".by-class thead th").all_inner_texts()[1:] == list(systems)
    averages = [f"{100 * system['macro_accuracy']:.1f}" for system in systems.values()]
    assert browser_page.locator(".by-class tfoot td").all_inner_texts() == averages
    assert "synthetic" in browser_page.inner_text("section .note")
    assert browser_page.evaluate("document.documentElement.scrollWidth") == 400
    assert len(list(tmp_path.glob("report/predictions/*.csv"))) == 1

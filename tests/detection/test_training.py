"""Training detectors and taggers as a user does, on synthetic tones."""

import csv
import json
import shutil

import numpy as np
import pytest
import soundfile

import asc

NEW = [(0.5, 2.0, "high"), (8.5, 10.5, "low"), (9.5, 11.0, "high"), (17.0, 18.5, "low")]  # across a window's edge
BRIEFLY = ["model.n_components=8", "trainer.max_epochs=2"]


def assert_finds(events, expected=NEW, slack=0.75):
    assert [each.label for each in events] == [label for *_, label in expected]
    assert np.array([each[:2] for each in events]) == pytest.approx(
        np.array([each[:2] for each in expected]), abs=slack
    )


def metrics_of(run):
    return json.loads((run / "metrics.json").read_bytes())


def test_a_detector_finds_overlapping_events_in_a_new_recording(detector, sounds):
    model = asc.load(detector)
    assert_finds(model.detect(samples := sounds.scene(NEW, 21, seed=99), 16000))
    assert_finds(model.detect(0.01 * samples + 0.1, 16000))
    assert_finds(model.detect(np.tile(sounds.scene(NEW, 21, 99, rate=44100), (2, 1)), 44100))
    assert model.detect(sounds.scene([], 21, seed=99), 16000) == model.detect(np.zeros(50_000), 16000) == []
    assert model.detect(np.zeros(1), 16000) == []


def test_a_run_s_events_and_scores_are_those_of_the_command(detector, field, command):
    rows = list(csv.DictReader((detector / "events.csv").read_text().splitlines()))
    files = sorted({row["path"] for row in rows})
    _, out, err = command("detect", detector, *files, "--format", "csv", "--reference", field)
    assert list(csv.DictReader(out.splitlines())) == rows
    assert f"{metrics_of(detector)['segment_f1']:.3f} on segments of 1 s" in err
    assert min(metrics_of(detector)[key] for key in ("segment_f1", "average_precision", "psds")) > 0.7


@pytest.mark.parametrize("model", ["nmf", "tnmf_as", "dnn_m", "dnn_cqt", "svm", "mlp", "cl_bn", "ae_bn"])
def test_the_papers_models_detect(train, field, model):
    steps = ["model.frames=4000", "model.landmarks=64", "model.hidden=[32]"]
    result = train("task=detect", f"data.root={field}", f"model={model}", *BRIEFLY, *steps, "optimiser.rate=0.003")
    assert metrics_of(result.runs[0])["segment_f1"] > 0.7


def test_the_explanation_of_a_detection_is_exact(train, field, sounds, command, tmp_path):
    (run,) = train("task=detect", f"data.root={field}", "model=tnmf_as", "data.fold=all", *BRIEFLY).runs
    model, path = asc.load(run), tmp_path / "new.wav"
    soundfile.write(path, sounds.scene(NEW, 21, seed=99), 16000)
    for event in model.detect(path):
        found = model.explain(path, label=event.label, at=event.onset)
        assert (found.prediction.onset, found.prediction.offset, found.exact) == (*event[:2], True)
        assert found.constant + found.contributions.sum() == pytest.approx(found.score, abs=1e-3)
        assert found.contributions.sum() > 1
    assert command("explain", run, path, "--at", 9, "-o", tmp_path / "why.html")[0] == 0
    assert "Why “low”?" in (tmp_path / "why.html").read_text()
    assert "finds no event at 5 s" in command("explain", run, path, "--at", 5, "-o", tmp_path / "no.html")[2]
    onsets, offsets, _ = model.embed(path)
    assert onsets == pytest.approx(0.16 * np.arange(131))
    assert offsets[-1] == 21


def test_class_folders_with_a_background(train, sounds, tmp_path):
    for number in range(4):
        for label in ("low", "high", "background"):
            clip = (
                sounds.scene([], 8, number)
                if label == "background"
                else np.pad(sounds.tone(label, 1 + number / 4), 9000)
            )
            (tmp_path / "clips" / label).mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / "clips" / label / f"{label}{'abcd'[number]}.wav", clip, 16000)
    result = train("task=detect", f"data.root={tmp_path / 'clips'}", *sounds.small)
    assert_finds(asc.load(result.runs[0]).detect(sounds.scene(NEW, 21, seed=99), 16000))
    assert metrics_of(result.runs[0])["f1"] == 1


def test_one_recording_of_one_class_is_enough(train, sounds, tmp_path):
    events = [(at, at + 1, "high") for at in range(1, 30, 4)]
    (tmp_path / "one").mkdir()
    soundfile.write(tmp_path / "one/night.wav", sounds.scene(events, 32), 16000)
    (tmp_path / "one/night.txt").write_text("".join(f"{a}\t{b}\t{label}\n" for a, b, label in events))
    result = train(
        "experiment=best", "task=detect", "model=cnn", "data.fold=2", f"data.root={tmp_path / 'one'}", *sounds.small
    )
    assert "from stretches of the same recordings" in result.out
    assert "Segment F1" in result.out
    assert_finds(
        asc.load(tmp_path / "runs/cnn-latest.pt").detect(sounds.scene(NEW[:1], 6, seed=9), 16000), NEW[:1], 0.35
    )


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    """A manifest of clips, each with none, one or both of the tones somewhere in it."""
    folder, random, rows = tmp_path_factory.mktemp("weak"), np.random.default_rng(0), ["path,labels"]
    for number in range(28):
        labels = [[], ["low"], ["high"], ["high", "low"]][number % 4]
        samples = 0.01 * random.standard_normal(4 * 16000)
        for label in labels:
            tone = 0.1 * np.sin(2 * np.pi * {"high": 2500, "low": 500}[label] * np.arange(24000) / 16000)
            samples[random.integers(40000) :][:24000] += tone
        soundfile.write(folder / f"{number}.wav", samples, 16000)
        rows.append(f'{number}.wav,"{",".join(labels)}"')
    (folder / "meta.csv").write_text("\n".join(rows))
    return folder


def test_a_detector_learns_times_from_labels_without_them(train, weak, sounds):
    (run,) = train("task=detect", f"data.root={weak}", *sounds.small).runs
    assert_finds(asc.load(run).detect(sounds.scene(NEW, 21, seed=99), 16000))


@pytest.mark.parametrize("model", ["tnmf_as", "dnn_m", "cl_bn", "cnn", "pretrained"])
def test_a_tagger_gives_every_label_that_is_present(train, weak, sounds, command, model):
    own = {"tnmf_as": ["features=modulation"], "dnn_m": ["features=modulation"], "pretrained": ["features=mel"]}
    brief = ["model.n_components=8", "model.width=4", "optimiser.least_steps=40", "optimiser.most_steps=40"]
    (run,) = train("task=tag", f"data.root={weak}", f"model={model}", *brief, *own.get(model, [])).runs
    assert metrics_of(run)["f1"] > 0.8
    tagger, rows = asc.load(run), list(csv.DictReader((run / "tags.csv").read_text().splitlines()))
    for row, tags in zip(rows, tagger.predict([weak / row["id"] for row in rows]), strict=True):
        assert "|".join(sorted(tags.labels)) == row["predicted"]
        assert tags.probabilities == pytest.approx({name: float(row[name]) for name in tagger.classes}, abs=1e-3)
    assert tagger.predict(np.zeros(16000), 16000).labels == []
    if model == "tnmf_as":
        out = command("predict", run, weak / "3.wav", weak / "4.wav", "--format", "csv")[1]
        assert sorted(line.split(",")[1] for line in out.splitlines()[1:]) == ["", "high", "low"]
        found = tagger.explain(weak / "3.wav", label="low")
        assert found.constant + found.contributions.sum() == pytest.approx(found.score, abs=1e-3)


@pytest.mark.parametrize("task", ["tag", "detect"])
def test_mixtures_are_three_labels(train, task):
    sizes = ["data.train_minutes=3", "data.test_minutes=1", "model.frames=3000", "model.landmarks=64"]
    (run,) = train(f"task={task}", "data=mixtures", "model=svm", "features=fbank", "calibrate=false", *sizes).runs
    scores = metrics_of(run)["per_class"]
    assert list(scores) == ["background", "music", "speech"]
    assert scores["speech"]["n_true"] == 1.5 * scores["music"]["n_true"]
    assert scores["music"]["average_precision"] > 0.5


def chirps(rate, onsets, hertz, seed):
    samples, call = np.random.default_rng(seed).normal(0, 0.01, rate // 2), np.arange(round(0.004 * rate)) / rate
    for onset in onsets:
        samples[round(onset * rate) :][: len(call)] += 0.2 * np.sin(2 * np.pi * hertz * call) * np.hanning(len(call))
    return samples


def test_resolution_and_band_follow_ultrasonic_calls(train, sounds, tmp_path):
    onsets = np.arange(0.02, 0.48, 0.047).tolist()
    for seed, name in enumerate("ab"):
        soundfile.write(tmp_path / f"{name}.wav", chirps(250_000, onsets, 50_000, seed), 250_000)
    (tmp_path / "calls.csv").write_text(
        "path,onset,offset,label\n" + "".join(f"{name}.wav,{at},{at + 0.004},bat\n" for name in "ab" for at in onsets)
    )
    result = train("task=detect", f"data.root={tmp_path / 'calls.csv'}", "data.fold=all", *sounds.small)
    assert "decides every 2.5 ms, and listens up to 125 kHz" in result.err
    found = asc.load(result.runs[0]).detect(chirps(384_000, [0.1, 0.13, 0.4], 50_000, 9), 384_000)
    assert_finds(found, [(at, at + 0.004, "bat") for at in (0.1, 0.13, 0.4)], slack=0.005)


def test_nothing_outside_a_named_band_is_heard(train, field, sounds):
    (run,) = train("task=detect", f"data.root={field}", "band=[1500,4000]", "resolution=0.08", *sounds.small).runs
    model, times = asc.load(run), np.arange(6 * 16000) / 16000
    samples = sounds.scene(NEW[:1], 6)
    loud = samples + np.hanning(len(times)) * (np.sin(2 * np.pi * 300 * times) + np.sin(2 * np.pi * 6000 * times))
    high = [[each[:3] for each in model.detect(own, 16000) if each.label == "high"] for own in (samples, loud)]
    assert high[0] == high[1] != []
    assert model.module.slice_seconds == 0.08


def test_best_fuses_an_encoder_and_validates(train, field, tiny_encoder, sounds):
    small = ["model.members.cnn.model.width=4", "trainer.max_steps=20", "callbacks=early_stopping"]
    result = train("task=detect", "model=best", f"data.root={field}", f"features.encoder={tiny_encoder()}", *small)
    model = asc.load(result.runs[0])
    assert [member.name for member in model.module.members] == ["cnn", "pretrained"] * 3
    assert "val_f1" in (result.runs[0] / "curves/metrics.csv").read_text()
    assert json.loads((result.runs[0] / "run.json").read_bytes())["validation_f1"] > 0.5
    assert {each.label for each in model.detect(sounds.scene(NEW, 21, seed=99), 16000)} == {"high", "low"}


def test_the_test_side_changes_neither_the_network_nor_its_thresholds(train, field, sounds, detector, tmp_path):
    copy = shutil.copytree(field, tmp_path / "field")
    for path in {row["path"] for row in csv.DictReader((detector / "events.csv").read_text().splitlines())}:
        soundfile.write(copy / path.rpartition("/")[2], sounds.scene([(0, 12, "high")], 12, len(path)), 16000)
    (run,) = train("task=detect", f"data.root={copy}", *sounds.small).runs
    samples = sounds.scene(NEW, 21, seed=99)
    assert asc.load(run).detect(samples, 16000) == asc.load(detector).detect(samples, 16000)
    assert metrics_of(run)["segment_f1"] < metrics_of(detector)["segment_f1"] - 0.2


def test_a_report_holds_detectors_beside_classifiers(train, detector, write_tones, command, sounds, field, tmp_path):
    train("model=svm", f"data.root={write_tones(tmp_path / 'tones', {'a': 3, 'b': 3})}")
    shutil.copytree(detector, tmp_path / "runs" / detector.name)
    status, out, _ = command("evaluate", f"runs={tmp_path / 'runs'}")
    assert (status, "accuracy in %" in out, "False alarms an hour" in out) == (0, True, True)
    (section,) = json.loads((tmp_path / "runs/report/report.json").read_bytes())["events"]
    assert section["systems"][0]["psds"] == metrics_of(detector)["psds"]
    assert (tmp_path / "runs/report/report.html").read_text().count("<polyline") == 2
    assert "different tasks" in command("predict", tmp_path / "runs", field / "ash.wav")[2]

    own = f"runs={tmp_path / 'runs' / detector.name}", f"cache_dir={tmp_path / 'cache'}"
    for name in ("ash", "elm", "oak"):  # some of which it trained on
        (tmp_path / "copies").mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"copies/{name}.flac", *soundfile.read(field / f"{name}.wav"))
        shutil.copy(field / f"{name}.txt", tmp_path / "copies")
    assert "lossless copies" in command("evaluate", *own, f"data.root={tmp_path / 'copies'}")[2]
    soundfile.write(tmp_path / "new.wav", sounds.scene(NEW, 21, seed=99), 16000)
    (tmp_path / "new.txt").write_text("".join(f"{a}\t{b}\t{label}\n" for a, b, label in NEW))
    status, out, _ = command("evaluate", *own, f"data.root={tmp_path / 'new.txt'}")
    assert (status, "new.txt (trained on" in out) == (0, True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("task=detect band=[9000,20000]", "recordings end at 8000 Hz"),
        ("task=detect band=[500,100]", "start of the band"),
        ("task=detect resolution=fine", "resolution=fine"),
        ("task=detect model=cl_bn features.slice_seconds=0.1", "resolution=SECONDS"),
        ("task=detect data.channels=stereo", "mono"),
        ("task=tag band=[100,500]", "are for task=detect"),
        ("task=tag model=svm model.svm=exact", "task=classify"),
        ("task=tag model=baseline model.vote=true", "task=classify"),
        ("task=tag model=detect/cnn", "Add task=detect"),
        ("-m task=tag,detect", "Run it for each"),
        ("task=find", "classify, tag, detect"),
    ],
)
def test_a_mistake_gets_one_message(train, field, keys, message):
    result = train(f"data.root={field}", *keys.split())
    assert (result.status, result.runs) == (1, [])
    assert message in result.err


def test_one_odd_recording_sets_neither_the_band_nor_the_resolution(train, sounds, tmp_path):
    (folder := tmp_path / "birds").mkdir()
    times = np.arange(8 * 48000) / 48000
    for number in range(3):
        samples = sounds.scene([], 8, number, 48000) + 0.1 * np.sin(2 * np.pi * 9000 * times) * (times % 2 > 1)
        soundfile.write(folder / f"{number}.flac", samples, 48000)
        (folder / f"{number}.txt").write_text("1\t2\twren\n3\t4\twren\n")
    (folder / "0.flac").write_bytes((folder / "0.flac").read_bytes()[: -(folder / "0.flac").stat().st_size // 10])
    soundfile.write(folder / "old.wav", sounds.scene([(1, 1.01, "low")], 3), 16000)
    (folder / "old.txt").write_text("1\t1.01\towl\n")
    result = train("task=detect", f"data.root={folder}", "data.fold=all", "model.width=4", "trainer.max_steps=2")
    assert result.status == 0, result.err
    model = asc.load(result.runs[0]).module
    assert (model.slice_seconds, model.members[0].extractor.top > 9500) == (0.16, True)


def test_a_damaged_recording_is_named(train, field, tmp_path):
    copy = shutil.copytree(field, tmp_path / "field")
    (copy / "elm.wav").write_bytes(b"RIFF" + bytes(400))
    result = train("task=detect", f"data.root={copy}", "data.fold=all")
    assert (result.status, "elm.wav" in result.err) == (1, True)

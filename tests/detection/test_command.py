"""`asc detect`."""

import csv
import json
import struct
from datetime import datetime
from pathlib import Path

import pytest
import soundfile

import asc
from asc.data.labels.reading import read_label_file
from asc.inference.detect.clock import start_of
from asc.inference.detect.journal import Journal

EVENTS = [(1.0, 2.5, "high"), (2.0, 4.0, "low")]


@pytest.fixture
def archive(tmp_path, sounds, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["a/20260501_053000.wav", "a/=x.wav", "b/=x.flac", "b/=x.wav", "b/quiet.wav"]):
        (path := Path("archive", name)).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, sounds.scene(EVENTS * ("quiet" not in name), 6.05, number), 16000)
    return Path("archive")


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_one_table_for_a_folder_with_clock_times_and_a_bad_file(command, detector, archive):
    (archive / "a/bad.wav").write_bytes(b"RIFF" + bytes(99))
    status, _, err = command("detect", detector, archive, "-o", "events.csv")
    assert (status, "bad.wav" in err, "8 events in 5 recordings" in err) == (1, True, True)
    first, *rest = table("events.csv")
    assert list(first) == ["path", "onset", "offset", "label", "probability", "clock"]
    assert (datetime.fromisoformat(first["clock"]) - datetime(2026, 5, 1, 5, 30)).total_seconds() == float(
        first["onset"]
    )
    assert [row["clock"] for row in rest[1:]] == [""] * 6
    assert sorted(path.name for path in Path().iterdir()) == ["archive", "events.csv"]
    assert "exists" in command("detect", detector, archive, "-o", "events.csv")[2]
    found = json.loads(command("detect", detector, archive / "b", "--format", "json")[1])
    by_name = asc.load(detector).detect(archive / "b")
    assert [(each["path"], each["onset"]) for each in found] == [
        (name, each.onset) for name in by_name for each in by_name[name]
    ]
    assert len(read_label_file(Path("events.csv"))[0].annotations) == 8


@pytest.mark.parametrize(
    ("form", "suffix"), [("raven", ".Table.1.selections.txt"), ("audacity", ".txt"), ("textgrid", ".TextGrid")]
)
def test_label_files_read_back(command, detector, archive, form, suffix):
    assert command("detect", detector, archive, "-o", "labels", "--format", form)[0] == 0
    names = ["a/20260501_053000", "a/=x", "b/=x.flac", "b/=x.wav", "b/quiet"]
    assert sorted(path.relative_to("labels").as_posix() for path in Path("labels").rglob("*.*")) == [
        name + suffix for name in names
    ]
    for name, events in zip(names, asc.load(detector).detect(archive).values(), strict=True):
        (file,) = read_label_file(Path("labels", name + suffix), names_recordings=False, may_overlap=True)
        assert sorted(each.stretch for each in file.annotations) == [each[:3] for each in events]
    assert "exists" in command("detect", detector, archive, "-o", "labels", "--format", form)[2]
    assert command("detect", detector, archive / "a/=x.wav", "-o", f"one{suffix}")[0] == 0
    assert Path(f"one{suffix}").read_text() == Path(f"labels/a/=x{suffix}").read_text()
    arguments = "--reference", "labels", "-o", "labels", "--format", form, "--force"
    assert "named as an input" in command("detect", detector, archive, *arguments)[2]
    assert "F1            1.000" in command("detect", detector, archive / "a", "--reference", "labels/a")[1]


@pytest.mark.parametrize("output", [["-o", "events.csv"], ["-o", "labels", "--format", "audacity"]])
def test_a_killed_run_continues(command, detector, archive, monkeypatch, output):
    def written():
        return {path.name: path.read_text() for path in Path().rglob("*.*") if path.parts[0] != "archive"}

    added, add = [], Journal.add

    def add_until_killed(journal, key, found):
        if len(added) == 3:
            journal.file.write(b'["half a li')
            added.append("killed")
            raise KeyboardInterrupt
        added.append(Path(found.name).name)
        add(journal, key, found)

    monkeypatch.setattr(Journal, "add", add_until_killed)
    assert command("detect", detector, archive, *output)[0] == 130
    if "labels" in output:  # another command, which is refused, leaves the progress alone
        assert "exists" in command("detect", detector, archive, *output, "--threshold", "0.9")[2]
    status, _, err = command("detect", detector, archive, *output)
    assert (status, "3 of 5 recordings are finished" in err, added[4:]) == (0, True, ["=x.wav", "quiet.wav"])
    continued = written()
    assert command("detect", detector, archive, *output, "--force")[0] == 0
    assert continued == written()

    added.clear()
    assert command("detect", detector, archive, *output, "--force")[0] == 130
    assert "finished" not in command("detect", detector, archive, *output, "--force", "--threshold", "0.9")[2]


def test_a_threshold_trades_misses_for_false_alarms(command, detector, archive):
    def seconds(*thresholds):
        arguments = (word for each in thresholds for word in ("--threshold", each))
        found = json.loads(command("detect", detector, archive, "--format", "json", *arguments)[1])
        return [
            sum(each["offset"] - each["onset"] for each in found if each["label"] == name) for name in ("high", "low")
        ]

    usual, low, high = seconds(), seconds(0.001), seconds(0.9999)
    assert all(a > b > c for a, b, c in zip(low, usual, high, strict=True))
    assert seconds("low=0.001") == [usual[0], low[1]]
    assert seconds("low=0.001", 0.9999) == [high[0], low[1]]


def test_a_reference_from_another_machine_is_matched_by_name(command, detector, archive):
    rows = "".join(f"D:\\field\\20260501_053000.wav,{a},{b},{label}\n" for a, b, label in [EVENTS[0], (0, 1, "owl")])
    Path("true.csv").write_text(f"path,onset,offset,label\n{rows}")
    out = command("detect", detector, archive / "a", "--reference", "true.csv")[1]
    assert "3 false alarms in 0.2 min" in out
    assert "holding no event: 1" in out
    assert "no such class: owl" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect MODEL archive --format raven", "-o FOLDER"),
        ("detect MODEL archive -o all.txt", "a file for each recording"),
        ("detect MODEL archive --threshold 70", "from 0.0001 to 0.9999"),
        ("detect MODEL archive --threshold high", "as in 0.7 or dog=0.7"),
        ("detect MODEL archive --threshold owl=0.5", "no class 'owl'"),
        ("detect MODEL archive --reference none.csv", "does not exist"),
        ("predict MODEL archive", "asc detect"),
        ("segment MODEL archive/b/quiet.wav", "asc detect"),
        ("embed MODEL archive -o x.csv", "learns no features"),
        ("detect CLASSIFIER archive", "task=detect"),
        ("predict CLASSIFIER archive --threshold 0.5", "picks one class"),
    ],
)
def test_a_mistake_gets_one_message(command, detector, archive, arguments, message):
    models = {"MODEL": detector, "CLASSIFIER": Path(__file__).parents[1] / "stored/format3/finished.pt"}
    status, _, err = command(*(models.get(word, word) for word in arguments.split()))
    assert (status, message in err) == (1, True), err
    assert [path.name for path in Path().iterdir()] == ["archive"]


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


MOTH = chunk(b"LIST", b"INFOICMT\0\0\0\0Recorded at 05:30:00 01/05/2026 (UTC-3:30) by AudioMoth 24F3")


@pytest.mark.parametrize(
    ("name", "chunks", "expected"),
    [
        ("S4A0123_20260501_053000", b"", "2026-05-01T05:30:00"),
        ("SM3_0+1_20260501$053000_000", b"", "2026-05-01T05:30:00"),
        ("20260501T053000Z_site", b"", "2026-05-01T05:30:00+00:00"),
        ("site 2026-05-01 05.30.00", b"", "2026-05-01T05:30:00"),
        ("67416073.260501053000", b"", "2026-05-01T05:30:00"),
        ("5E90A4D4", MOTH, "2026-05-01T05:30:00-03:30"),
        ("20260501_053000", MOTH, "2026-05-01T05:30:00-03:30"),
        ("20260501_053100", MOTH, "2026-05-01T05:31:00"),
        (
            "x",
            chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2026-05-01 05:30:00+02:00\n"),
            "2026-05-01T05:30:00+02:00",
        ),
        ("x", chunk(b"bext", bytes(320) + b"2026:05:0105-30-00" + bytes(264)), "2026-05-01T05:30:00"),
        ("x", chunk(b"bext", bytes(602)), None),
        ("20260501_053000-0002", b"", "2026-05-01T05:30:00"),
        ("20261301_053000", b"", None),
        ("XC820302_20260501", b"", None),
    ],
)
def test_start_times(tmp_path, name, chunks, expected):
    (path := tmp_path / f"{name}.wav").write_bytes(b"RIFF\0\0\0\0WAVE" + chunk(b"data", bytes(70_001)) + chunks)
    assert (start.isoformat() if (start := start_of(path)) else None) == expected

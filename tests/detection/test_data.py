"""Reading several labels a clip, and timed events."""

import math

import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asc.data.choices import Choices
from asc.data.classes import split_lists
from asc.data.layouts import read_dataset
from asc.data.parts import in_parts
from asc.data.recording import Recording
from asc.errors import UserError

EVENTS = ((1, 3, "low"), (2, 4, "high"))
TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n5\n<exists>\n2\n' + "".join(
    f'"IntervalTier"\n"{label}"\n0\n5\n1\n{onset}\n{offset}\n"{label}"\n' for onset, offset, label in EVENTS
)
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
REGIONS = ",".join(f'{{"start":{a},"end":{b},"labels":["{label}"]}}' for a, b, label in EVENTS)
FORMATS = {
    "audacity": {"ash.txt": "1\t3\tlow\n2\t4\thigh\n", "elm.txt": ""},
    "raven": {"ash.selections.txt": f"{RAVEN}1\tW\t1\t1\t3\tlow\n2\tW\t1\t2\t4\thigh\n", "elm.selections.txt": RAVEN},
    "textgrid": {
        "ash.TextGrid": TEXTGRID,
        "elm.TextGrid": TEXTGRID.replace('"low"\n"I', '""\n"I').replace('4\n"high"', '4\n""'),
    },
    "manifest": {"meta.csv": "path,onset,offset,label\nash.wav,1,3,low\nash.wav,2,4,high\nelm.wav,,,\n"},
    "desed": {
        "strong.tsv": "filename\tonset\toffset\tevent_label\nash.wav\t1\t3\tlow\nash.wav\t2\t4\thigh\nelm.wav\t\t\t\n"
    },
    "dcase": {"list.txt": "ash.wav\tstreet\t1.0\t3.0\tlow\nash.wav\tstreet\t2.0\t4.0\thigh\nelm.wav\n"},
    "label studio": {"export.json": f'[{{"audio":"ash.wav","label":[{REGIONS}]}},{{"audio":"elm.wav"}}]'},
}


@pytest.fixture
def read(tmp_path, sounds):
    def run(files, task="detect", audio=("ash.wav", "elm.wav"), **choices):
        for number, name in enumerate(audio):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / name, sounds.scene([], 5, number), 16000)
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return read_dataset(tmp_path, Choices(task=task, **choices))

    return run


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_overlaps_and_recordings_without_events(read, name):
    assert {each.id: each.events for each in read(FORMATS[name]).recordings} == {"ash.wav": EVENTS, "elm.wav": ()}


@pytest.mark.parametrize(
    "table",
    [
        'fname,labels,mids\nash,"high,low","/m/1,/m/2"\nelm,low,/m/2\nfir,,\n',
        "filename\tevent_labels\nash.wav\thigh,low\nelm.wav\tlow\nfir.wav\t\n",
        "path,label\nash.wav,low\nelm.wav,low\nash.wav,high\nfir.wav,\n",
        'path,label\nash.wav,"low, high"\nelm.wav,low\nfir.wav,\n',
        "path,label\nash.wav,low; high\nelm.wav,low\nfir.wav,\n",
        "path,label\nash.wav,\"['low', 'high']\"\nelm.wav,['low']\nfir.wav,[]\n",
    ],
)
@pytest.mark.parametrize("task", ["tag", "detect"])
def test_several_labels_in_a_cell_or_in_rows(read, table, task):
    dataset = read({"meta.csv": table}, task, ["ash.wav", "elm.wav", "fir.wav"])
    assert [each.labels for each in dataset.recordings] == [["high", "low"], ["low"], []]
    assert not any(each.is_timed for each in dataset.recordings[:2])


def test_a_comma_in_a_name_makes_no_list():
    assert split_lists({"Sparrow, house", "Sparrow, song", "owl|wren"}) == {
        "Sparrow, house": ["Sparrow, house"],
        "Sparrow, song": ["Sparrow, song"],
        "owl|wren": ["owl", "wren"],
    }


def test_a_classifier_is_pointed_to_the_task_for_its_labels(read):
    with pytest.raises(UserError, match="task=tag"):
        read({"meta.csv": 'path,label\nash.wav,"low,high"\nelm.wav,low\n'}, "classify")
    with pytest.raises(UserError, match="task=detect"):
        read(FORMATS["manifest"], "classify")


def test_a_tagger_takes_each_stretch_with_the_labels_that_share_it(read):
    table = "path,onset,offset,label\nash.wav,0,2,low\nash.wav,0.5,1,high\nash.wav,1.9,4,high\n"
    found = {each.id: each.labels for each in read({"meta.csv": table}, "tag").recordings}
    assert found == {"ash.wav#0-2": ["high", "low"], "ash.wav#0.5-1": ["high", "low"], "ash.wav#1.9-4": ["high"]}


def test_a_background_folder_holds_no_class(read):
    dataset = read({}, audio=["low/ash.wav", "low/elm.wav", "Background/fir.wav"])
    assert dataset.classes == ["low"]
    assert [(each.labels, each.isolated) for each in dataset.recordings] == [([], False), *[(["low"], True)] * 2]
    assert all(dataset.recordings[0] in split.train for split in dataset.folds.values())


def test_a_background_folder_may_lie_beside_annotated_recordings(read):
    dataset = read({"site/ash.txt": "1\t3\tlow\n2\t4\thigh\n"}, audio=["site/ash.wav", "background/fir.wav"])
    assert {each.id: each.events for each in dataset.recordings} == {"background/fir.wav": (), "site/ash.wav": EVENTS}


def test_times_in_another_unit_are_refused(read):
    with pytest.raises(UserError, match=r"ash.wav lasts 5 s, and has a label at 3000 s"):
        read({"ash.txt": "1000\t3000\tlow\n"})


def test_one_recording_is_divided_in_time(read):
    dataset = read({"ash.txt": "".join(f"{at / 2}\t{at / 2 + 0.2}\tlow\n" for at in range(10))}, audio=["ash.wav"])
    assert [len(split.test[0].events) for split in dataset.folds.values()] == [2] * 5
    assert "same recordings" in dataset.understood.folds[-1]


def test_files_without_events_and_copies_do_not_spoil_that_division(read, tmp_path):
    labels = "".join(f"{at / 2}\t{at / 2 + 0.2}\tlow\n" for at in range(10))
    read({"site/ash.txt": labels}, audio=["site/ash.wav", *(f"background/{name}.wav" for name in "abcdefg")])
    soundfile.write(tmp_path / "site/ash.flac", *soundfile.read(tmp_path / "site/ash.wav"))
    dataset = read({}, audio=[])
    for split in dataset.folds.values():
        (onset,) = {each.onset for each in split.test if each.events}
        assert onset not in {each.onset for each in split.train if each.events}
    assert len(dataset.folds) == len({part for each, part in in_parts(dataset.recordings) if each.events}) == 5


def test_a_background_folder_may_be_listed_beside_a_manifest(read, tmp_path):
    read(FORMATS["manifest"], audio=["ash.wav", "elm.wav", "background/fir.wav"])
    dataset = read_dataset([tmp_path / "meta.csv", tmp_path / "background"], Choices(task="detect"))
    assert sorted(len(each.events) for each in dataset.recordings if each.path.name != "ash.wav") == [0, 0]


def test_timed_labels_keep_their_commas_and_untested_recordings_are_named(read):
    files = {f"{name}.txt": "1\t2\tWren\n" for name in ("ash", "elm")} | {"fir.txt": "1\t2\tWren, Carolina\n"}
    dataset = read(files, audio=["ash.wav", "elm.wav", "fir.wav"])
    assert dataset.classes == ["Wren", "Wren, Carolina"]
    assert dataset.understood.folds[-1].endswith("fir.wav")


def test_a_user_s_split_may_not_divide_a_recording(read):
    with pytest.raises(UserError, match="both sides"):
        read({"meta.csv": "path,onset,offset,label,split\nash.wav,1,2,low,train\nash.wav,3,4,low,test\n"})


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 9), st.sampled_from("ab")), min_size=1, max_size=30))
def test_parts_cover_a_recording_cut_no_event_and_leave_every_class_to_train_on(drawn):
    events = tuple(sorted((onset, onset + length, label) for onset, length, label in drawn))
    parts = in_parts([Recording("x", None, "", "x", events=events)])
    assert [event for each, _ in parts for event in each.events] == list(events)
    assert [each.onset for each, _ in parts] == [0, *(each.offset for each, _ in parts[:-1])]
    assert all(each.onset <= a and b <= (each.offset or math.inf) for each, _ in parts for a, b, _ in each.events)
    for held in {part for _, part in parts} - {0}:
        assert {label for each, part in parts if part != held for label in each.labels} == {each[2] for each in events}


@pytest.mark.real_data
def test_real_weak_labels_are_split(real_data):
    cells = {line.split("\t")[1] for line in (real_data / "annotations/dcase/weak.tsv").read_text().splitlines()[1:]}
    assert len({label for own in split_lists(cells).values() for label in own}) == 10 < len(cells)

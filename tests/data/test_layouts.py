import gzip
from types import SimpleNamespace

import pytest

from asc.data.layouts import read_dataset
from asc.errors import UserError


def lay_out(root, *names, texts=None):
    """Each of `names` holds its own name, so that no two are identical."""
    for name, text in ({name: name for name in names} | (texts or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def ids(side):
    return [recording.id for recording in side]


def test_class_folders_ignore_junk_and_group_subfolders_and_copies(tmp_path):
    junk = ["dog/.DS_Store", "dog/._a.wav", "dog/Thumbs.db", "dog/README.md", "__MACOSX/dog/a.wav", ".git/b.wav"]
    clips = ["dog/A.WAV", "dog/day 1/b.flac", "dog/day 1/deep/c.wav", "train/day 1/d.ogg", "train/e.wav"]
    texts = {"dog/copy.wav": "dog/A.WAV", "dog/A.txt": "a transcript", "notes.csv": "who,when\nme,now"}
    dataset = read_dataset(lay_out(tmp_path, *junk, *clips, texts=texts))
    assert [(each.id, each.label, each.group) for each in dataset.recordings] == [
        ("dog/A.WAV", "dog", "dog/A.WAV"),
        ("dog/copy.wav", "dog", "dog/A.WAV"),
        ("dog/day 1/b.flac", "dog", "dog/day 1"),
        ("dog/day 1/deep/c.wav", "dog", "dog/day 1"),
        ("train/day 1/d.ogg", "train", "dog/day 1"),
        ("train/e.wav", "train", "train/e.wav"),
    ]
    assert list(dataset.folds) == [1, 2]


def test_a_recording_outside_the_class_folders_is_named(tmp_path):
    dataset = read_dataset(lay_out(tmp_path, "dog/a.wav", "cat/b.wav", "stray.wav"))
    assert (dataset.classes, dataset.understood.left_out) == (
        ["cat", "dog"],
        ["1 recording without a label: stray.wav"],
    )


@pytest.mark.parametrize(("tested", "label"), [("test/dog/a.wav", "dog"), ("test/a.wav", None)])
def test_train_and_test_folders_are_a_split(tmp_path, tested, label):
    split = read_dataset(lay_out(tmp_path, "Train/cat/a.wav", "Train/dog/a.wav", tested)).split(1)
    assert [each.label for each in split.train] == ["cat", "dog"]
    assert [(each.id, each.label) for each in split.test] == [(tested, label)]


@pytest.mark.parametrize(
    ("names", "texts", "message"),
    [
        ([], {}, "holds no recordings"),
        (["a.wav"], {}, "holds no labels"),
        (["fold1/a.wav", "fold2/b.wav"], {}, "outside a class's folder"),
        (["train/a.wav", "test/b.wav"], {}, "outside a class's folder"),
        (["train/x/day/a.wav", "test/x/day/b.wav"], {}, "group x/day"),
        (["train/x/a.wav"], {"test/x/b.wav": "train/x/a.wav"}, "test/x/b.wav in test; train/x/a.wav in train"),
        (["may/a.wav", "june/b.wav"], {"labels.csv": "path,label\nmay/a.wav,dog"}, "labels.csv.*: june"),
        (["one/meta.csv", "two/meta/esc50.csv"], {}, "(?s)a dataset of its own.*two"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(tmp_path, names, texts, message):
    with pytest.raises(UserError, match=message):
        read_dataset(lay_out(tmp_path, *names, texts=texts))


def test_a_root_that_is_no_dataset_is_refused(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        read_dataset(tmp_path / "typo")
    with pytest.raises(UserError, match="a single recording"):
        read_dataset(lay_out(tmp_path, "a.wav") / "a.wav")


def dcase(root, *names, **lists):
    return lay_out(root, *names, texts={f"evaluation_setup/{name}.txt": text for name, text in lists.items()})


def test_tut_lists_one_level_down(tmp_path):
    names = "audio/a1_0_10.npy", "audio/a1_10_20.npy", "audio/b2_0_10.npy"
    train = f"{names[1]}\tcafe/restaurant\n{names[0]}\tcafe/restaurant\n"
    dcase(tmp_path / "unpacked", *names, fold1_train=train, fold1_test=names[2], fold1_evaluate=f"{names[2]}\tbus")
    split = read_dataset(tmp_path).split(1)
    assert [(each.id, each.label, each.group) for each in [*split.train, *split.test]] == [
        (names[0], "cafe/restaurant", "a1"),
        (names[1], "cafe/restaurant", "a1"),
        (names[2], "bus", "b2"),
    ]


def test_tau_lists_give_locations_devices_and_cities(tmp_path):
    first, second = "audio/bus-lyon-1001-40001-0-s1.wav", "audio/park-milan-7-12-a.wav"
    texts = {
        "meta.csv": f"filename\tscene_label\tidentifier\tsource_label\r\n{second}\tpark\tnorth\tb\r\n",
        "evaluation_setup/fold1_train.csv": f"filename\tscene_label\r\n{first}\tbus\r\n",
        "evaluation_setup/fold1_test.csv": f"filename\r\n{second}\r\n",
    }
    split = read_dataset(lay_out(tmp_path, first, second, texts=texts)).split(1)
    assert [(each.label, each.group, each.tags) for each in [*split.train, *split.test]] == [
        ("bus", "lyon-1001", {"city": "lyon", "device": "s1"}),
        ("park", "north", {"city": "milan", "device": "b"}),
    ]


@pytest.mark.parametrize(("lists", "label"), [({}, None), ({"evaluate": "1.wav\tbus"}, "bus")])
def test_an_evaluation_set_has_nothing_to_train_on(tmp_path, lists, label):
    split = read_dataset(dcase(tmp_path, "1.wav", test="1.wav", **lists)).split(1)
    assert (split.train, [each.label for each in split.test]) == ([], [label])


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({}, "lists no recordings"),
        ({"fold1_train": "a.wav\tx"}, "nothing to test in fold 1"),
        ({"fold1_train": "a.wav\tx", "fold1_evaluate": "a.wav\tx"}, "(?s)both trains and tests.*a.wav"),
        ({"fold1_train": "a.wav", "fold1_evaluate": "b.wav\tx"}, "(?s)without a label.*a.wav"),
        ({"fold1_train": "a.wav\tx", "fold2_train": "a.wav\ty"}, "labelled 'y', but elsewhere 'x'"),
        ({"fold1_evaluate": "filename\tclass\na.wav\tx"}, "column 'class' and none named scene_label"),
        ({"fold1_train": "a.wav\tbus", "fold1_evaluate": "b.wav\tBus"}, "'Bus' and 'bus'"),
        ({"fold1_train": "c.wav\tx", "fold1_evaluate": "d.wav\tx"}, "(?s)2 missing files.*c.wav.*d.wav"),
    ],
)
def test_faulty_dcase_lists_are_refused(tmp_path, lists, message):
    with pytest.raises(UserError, match=message):
        read_dataset(dcase(tmp_path, "a.wav", "b.wav", readme="", **lists))


def test_urbansound_folds_are_taken_as_published_although_a_source_spans_them(tmp_path):
    table = "slice_file_name,fsID,start,end,salience,fold,classID,class\n"
    table += "a.wav,7,58.5,62.5,1,1,3,dog\nb.wav,7,0,4,1,10,8,siren"
    lay_out(tmp_path, "audio/fold1/a.wav", "audio/fold10/b.wav", texts={"metadata/UrbanSound8K.csv": table})
    split = read_dataset(tmp_path).split(10)
    assert (ids(split.train), ids(split.test)) == (["audio/fold1/a.wav"], ["audio/fold10/b.wav"])
    assert [(each.label, each.group, each.onset) for each in split.train] == [("dog", "7", 0)]


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "classes", "tested"), [("esc10", 10, 80), ("esc50", 50, 400)])
def test_real_esc(real_data, name, classes, tested):
    dataset = read_dataset(real_data / name)
    assert len(dataset.classes) == classes
    assert [len(dataset.split(fold).test) for fold in range(1, 6)] == [tested] * 5


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "sizes", "groups"),
    [
        ("TUT-acoustic-scenes-2016-development", [(880, 290), (880, 290), (872, 298), (878, 292)], 177),
        ("TUT-acoustic-scenes-2016-evaluation", [(0, 390)], 390),
        ("TUT-acoustic-scenes-2017-development", [(3510, 1170), (3507, 1173), (3507, 1173), (3510, 1170)], 248),
        ("TUT-acoustic-scenes-2017-evaluation", [(0, 1620)], 1620),
        ("TAU-urban-acoustic-scenes-2019-development", [(9185, 4185)], 474),
        ("TAU-urban-acoustic-scenes-2020-mobile-development", [(13962, 2968)], 514),
    ],
)
def test_real_dcase_lists(real_data, monkeypatch, name, sizes, groups):
    monkeypatch.setattr("asc.data.published.dcase.check_present", lambda *_: None)  # the lists come without their audio
    monkeypatch.setattr("asc.data.published.layouts.Survey", lambda *_: SimpleNamespace(copies=list))
    dataset = read_dataset(real_data / "metadata" / name)
    assert [(len(split.train), len(split.test)) for split in dataset.folds.values()] == sizes
    assert len({each.group for each in dataset.recordings}) == groups
    for split in dataset.folds.values():
        assert not {each.group for each in split.train} & {each.group for each in split.test}


@pytest.mark.real_data
def test_real_tau_2022_names_give_what_its_meta_file_says(real_data, tmp_path):
    with gzip.open(real_data / "metadata/TAU-urban-acoustic-scenes-2022-mobile-development/meta.csv.gz", "rt") as meta:
        rows = sorted(line.split() for line in list(meta)[1::500])
    names = [name for name, *_ in rows]
    recordings = read_dataset(dcase(tmp_path, *names, test="\n".join(names))).recordings
    assert [[each.group, each.tags["device"]] for each in recordings] == [row[2:] for row in rows]


@pytest.mark.real_data
def test_real_urbansound_list(real_data, monkeypatch):
    monkeypatch.setattr("asc.data.published.freesound.check_present", lambda *_: None)
    dataset = read_dataset(real_data / "metadata/UrbanSound8K")
    assert (len(dataset.recordings), len(dataset.classes), list(dataset.folds)) == (8732, 10, list(range(1, 11)))

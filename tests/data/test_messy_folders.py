"""Folders as people keep them: each is read as its owner means it, or refused with the cause."""

import pytest

from asc.data.choices import Choices
from asc.data.description import describe
from asc.data.layouts import read_dataset
from asc.errors import UserError

CLASSES = ["cat/a.wav", "cat/b.wav", "dog/a.wav", "dog/b.wav"]


def sides(dataset, fold=1):
    split = dataset.split(fold)
    return [sorted(f"{each.label} {each.path.name}" for each in side) for side in (split.train, split.test)]


SPLIT = [["cat a.wav", "dog a.wav"], ["cat b.wav", "dog b.wav"]]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train_set/{}", "test_set/{}"),
        ("TrainingData/{}", "Evaluation/{}"),
        ("data/train/{}", "data/test/{}"),
        ("pets v2/train/audio/{}", "pets v2/test/audio/{}"),
        ("pets_train/{}", "pets_test/{}"),
        ("{}/train", "{}/test"),
        ("train/{}", "val/{}"),
        ("dev/{}", "eval/{}"),
        ("fold2/{}", "fold 1/{}"),
    ],
)
def test_folders_that_name_a_split_are_that_split(put, train, test):
    names = [
        f"{side.format(label)}/{file}.wav" for side, file in ((train, "a"), (test, "b")) for label in ("cat", "dog")
    ]
    dataset = read_dataset(put(*names, "unlabeled/c.wav"))
    assert sides(dataset) == SPLIT
    assert dataset.understood.left_out == ["1 recording without a label: unlabeled/c.wav"]


def test_a_validation_part_beside_a_test_part_is_trained_on(put):
    dataset = read_dataset(put("train/cat/a.wav", "validation/dog/a.wav", "test/cat/b.wav", "test/dog/b.wav"))
    assert (sides(dataset), dataset.understood.folds) == (SPLIT, ["your own", "your validation part is trained on"])


@pytest.mark.parametrize("column", ["set", "Subset", "partition", "usage"])
def test_a_column_of_train_and_test_is_the_split_and_other_columns_are_named(put, column):
    rows = [f"{name},{name[:3]},{'Train' if 'a.' in name else 'test'},anna,1" for name in CLASSES]
    dataset = read_dataset(put(*CLASSES, texts={"meta.csv": "\n".join([f"path,label,{column},who,gain", *rows])}))
    assert (sides(dataset), dataset.understood.ignored) == (SPLIT, ["columns: who, gain"])


def test_lists_and_sources_that_are_named_for_their_side_are_that_split(put):
    lists = {
        f"{side}.csv": f"path,label\ncat/{file}.wav,cat\ndog/{file}.wav,dog"
        for side, file in (("train", "a"), ("test", "b"))
    }
    root = put(*CLASSES, texts=lists)
    assert sides(read_dataset(root)) == sides(read_dataset([root / name for name in lists])) == SPLIT
    put("split/train/cat/a.wav", "split/train/dog/a.wav", "split/test/cat/b.wav", "split/test/dog/b.wav")
    assert sides(read_dataset([root / "split/train", root / "split/test"])) == SPLIT


def test_annotated_recordings_keep_the_split_of_their_folders(put):
    texts = dict.fromkeys(["train/a.txt", "test/b.txt"], "0\t1\tcat\n1\t2\tdog")
    assert sides(read_dataset(put("train/a.wav", "test/b.wav", texts=texts))) == SPLIT


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Dog/a.wav", "dog/b.wav", "dog /c.wav"], "'Dog' and 'dog' and 'dog '"),
        (["dog bark/a.wav", "dog_bark/b.wav"], "differ only as typed"),
        (["train/Dog/a.wav", "test/dog/b.wav"], "'Dog' and 'dog'"),
        (["Dog/a.wav", "Dog,Bark/b.wav"], "(?s)lists of classes.*'Dog,Bark'"),
        (["train/x/a.wav", "test/x/b.wav", "extra/x/c.wav"], r"these are not: extra.*data.root=\[.*test,.*train\]"),
        ([*CLASSES, "test/c.wav"], "test are named like parts of a split"),
        ([*CLASSES, "corrected/dog/c.wav"], r"corrected/dog.*data.root=\[.*corrected\]"),
        ([f"site{n}/{name}" for n in "AB" for name in CLASSES], "data.layout=subfolders"),
        ([f"id_0{n}/{name}" for n in "02" for name in CLASSES], "data.layout=subfolders"),
        ([f"{kind}/{name}" for kind in ("clean", "noisy") for name in CLASSES], "data.layout=subfolders"),
        *(
            ([*CLASSES, f"{folder}/c.wav"], f"{folder} look like files that were set aside")
            for folder in ("old", "Trash", "backup_2023", "dog - Copy", "New folder")
        ),
        ([*CLASSES, "New folder/c.wav", "old/d.wav"], "New folder, old look like"),
        ([*CLASSES, "valid/c.wav"], "valid are named like parts of a split"),
        (["train_horn/a.wav", "engine_test/b.wav"], "data.layout=folders"),
        (["train/yes/anna/a.wav", "train/no/bo/a.wav", "test/no/anna/b.wav"], "both sides"),
        (["train/x/rec1_0.wav", "train/x/rec2_0.wav", "test/x/rec1_1.wav"], "(?s)data.groups=files.*rec1_1.wav"),
    ],
)
def test_folders_that_could_be_misread_are_refused(put, names, message):
    with pytest.raises(UserError, match=message):
        read_dataset(put(*names))


def test_subfolders_can_be_the_classes_and_their_places_the_groups(put):
    dataset = read_dataset(put(*(f"site{n}/{name}" for n in "AB" for name in CLASSES)), Choices(layout="subfolders"))
    assert dataset.classes == ["cat", "dog"]
    assert [len({each.id[:5] for each in split.test}) for split in dataset.folds.values()] == [1, 1]


def test_folders_that_only_say_audio_are_no_classes_or_groups(put):
    dataset = read_dataset(put(*(f"Audio files/{name.replace('/', '/wav/')}" for name in CLASSES)))
    assert (dataset.classes, len({each.group for each in dataset.recordings})) == (["cat", "dog"], 4)


@pytest.mark.parametrize("copy", ["dog/copy.wav", "dog/copy.flac"])
def test_one_sound_in_two_classes_is_refused(put, copy):
    put(copy, like="cat/a.wav")
    with pytest.raises(UserError, match=rf"(?s)same audio different labels.*cat/a.wav and {copy}"):
        read_dataset(put(*CLASSES))


@pytest.mark.parametrize(
    ("labels", "refused"),
    [
        (["Dog,Bark", "Dog"], True),
        (["Dog,Bark", "Cat,Bark"], True),
        (["Dog; Cat", "dog", "Owl"], True),
        (["Dog|Cat", "Cat"], True),
        (["['Dog', 'Bark']", "Cat"], True),
        (["Dog,Bark", "Cat"], False),
        (["Sparrow, house", "Sparrow, song"], False),
        (["speech+music", "speech", "music"], False),
    ],
)
def test_a_list_of_classes_is_no_class(put, labels, refused):
    rows = [f'{name},"{label}"' for name, label in zip(CLASSES, labels, strict=False)]
    root = put(*CLASSES, texts={"meta.csv": "\n".join(["path,label", *rows])})
    if refused:
        with pytest.raises(UserError, match=r"only one"):
            read_dataset(root)
    else:
        assert read_dataset(root).classes == sorted(labels)


def test_no_class_vanishes(put):
    root = put(*CLASSES, texts={"owl/calls.zip": b"PK\0"})
    put("wren/a.rec", format="WAV")
    dataset = read_dataset(root)
    assert (dataset.classes, dataset.understood.left_out) == (
        ["cat", "dog", "wren"],
        ["folders without recordings: owl/"],
    )
    (root / "fox").symlink_to(root / "unplugged")
    with pytest.raises(UserError, match=r"(?s)links to what is not there.*fox"):
        read_dataset(root)


@pytest.mark.parametrize("place", ["", "corrected/"])
def test_a_labelled_recording_joins_the_class_folders_or_is_asked_about(put, place):
    root = put(*CLASSES, f"{place}long.wav", texts={f"{place}long.txt": "0\t1\tcat\n1\t2\tdog"})
    assert sorted(each.label for each in read_dataset(root).recordings) == ["cat"] * 3 + ["dog"] * 3
    put(texts={f"{place}long.txt": "0\t1\towl"})
    with pytest.raises(UserError, match=r"cat, dog.*data.layout=mixed.*data.layout=annotations"):
        read_dataset(root)
    assert read_dataset(root, Choices(layout="mixed")).classes == ["cat", "dog", "owl"]
    assert read_dataset(root, Choices(layout="annotations")).classes == ["owl"]


def test_a_list_that_the_class_folders_contradict_is_asked_about(put):
    rows = "path,label,probability\ncat/a.wav,cat,1\ncat/b.wav,dog,1\ndog/a.wav,dog,1\ndog/b.wav,dog,1"
    with pytest.raises(UserError, match=r"(?s)disagree.*cat/b.wav is 'dog' in guesses.csv"):
        read_dataset(put(*CLASSES, texts={"guesses.csv": rows}))


def test_what_holds_no_labels_is_named_and_changes_nothing(put):
    clean = read_dataset(put(*CLASSES))
    texts = {
        "README.md": "cat/a.wav and dog/a.wav",
        "ATTRIBUTION.txt": "\n".join(f"{name} by Anna" for name in CLASSES),
        "notes.txt": "Recorded in May.\nIt rained.\ncat/a.wav is windy.",
        "labels.txt": "cat\ndog",
        "weather.csv": "day,rain\nMonday,3",
        "cat/a.txt": "Here, kitty.",
        "dog/b.txt": "Good boy, sit down.",
        "cat/a.png": b"\x89PNG\0",
    }
    run = {"outputs/a-fold1/run.json": "{}", "outputs/a-fold1/predictions.csv": "id,label\ncat/a.wav,dog"}
    dataset = read_dataset(put(texts=texts | run))
    assert dataset.recordings == clean.recordings
    assert all(name in dataset.understood.ignored[0] for name in texts)


def test_several_sources_train_one_model(put):
    texts = {"listed/all.csv": "path,label\na.wav,dog\nb.wav,owl", "long/a.txt": "0\t1\towl\n1\t2\tcat"}
    root = put(*(f"folders/{name}" for name in CLASSES), "listed/a.wav", "listed/b.wav", "long/a.wav", texts=texts)
    sources = [root / "long", root / "listed/all.csv", root / "folders"]
    dataset = read_dataset(sources)
    assert [(each.id, each.label) for each in dataset.recordings] == [
        *((f"folders/{name}", name[:3]) for name in CLASSES),
        *(("listed/a.wav", "dog"), ("listed/b.wav", "owl"), ("long/a.wav#0-1", "owl"), ("long/a.wav#1-2", "cat")),
    ]
    assert read_dataset(sources[::-1]) == dataset
    put("folders/Owl/c.wav")
    with pytest.raises(UserError, match="'Owl' and 'owl'"):
        read_dataset(sources)


def test_a_source_without_a_split_is_always_trained_on_and_may_not_hold_test_clips(put):
    root = put("own/train/cat/a.wav", "own/test/cat/b.wav", "own/test/dog/b.wav", "more/dog/a.wav")
    assert sides(read_dataset([root / "own", root / "more"])) == SPLIT
    put("more/dog/c.flac", like="own/test/dog/b.wav")
    with pytest.raises(UserError, match=r"(?s)both sides.*c.flac in train"):
        read_dataset([root / "own", root / "more"])


def test_a_list_and_the_folder_of_its_audio_are_one_source(put):
    root = put(
        "audio/x/a.wav", "audio/y/b.wav", texts={"lists/all.tsv": "filename\tevent_labels\na.wav\tcat\nb.wav\tdog"}
    )
    dataset = read_dataset([root / "lists/all.tsv", root / "audio"])
    assert [(each.id, each.label) for each in dataset.recordings] == [
        ("audio/x/a.wav", "cat"),
        ("audio/y/b.wav", "dog"),
    ]


def test_a_published_dataset_keeps_its_folds_among_other_sources(put):
    table = "filename,fold,category,src_file\na.wav,2,cat,7\nb.wav,1,cat,7\nc.wav,1,dog,8"
    root = put(*(f"esc/audio/{name}.wav" for name in "abc"), "mine/dog/a.wav", texts={"esc/meta/esc50.csv": table})
    assert sides(read_dataset([root / "esc", root / "mine"])) == [
        ["cat a.wav", "dog a.wav"],
        ["cat b.wav", "dog c.wav"],
    ]


@pytest.mark.parametrize("tested", ["park_10_20.wav", "copy.flac"])
def test_ones_own_dcase_lists_keep_a_location_or_a_sound_on_one_side(put, tested):
    lists = {
        "evaluation_setup/fold1_train.txt": "park_0_10.wav\tx",
        "evaluation_setup/fold1_evaluate.txt": f"{tested}\tx",
    }
    put("copy.flac", like="park_0_10.wav")
    root = put("park_0_10.wav", "park_10_20.wav", texts=lists)
    with pytest.raises(UserError, match=f"(?s)Fold 1.*both sides.*{tested} in test"):
        read_dataset(root)
    assert len(read_dataset(root, trusted=True).split(1).test) == 1


def test_dcase_event_lists_are_not_taken_for_scenes(put):
    lists = {
        f"evaluation_setup/fold1_{side}.txt": f"audio/{file}.wav\t0\t1\tcat\naudio/{file}.wav\t1\t2\tdog"
        for side, file in (("train", "a"), ("evaluate", "b"))
    }
    root = put("audio/a.wav", "audio/b.wav", texts=lists)
    with pytest.raises(UserError, match=r"lists events.*data.root=\["):
        read_dataset(root)
    assert sides(read_dataset([root / name for name in lists])) == SPLIT


@pytest.mark.parametrize("choices", [Choices(label=["species"]), Choices(groups="speaker"), Choices(layout="manifest")])
def test_a_choice_that_cannot_apply_is_refused(put, choices):
    with pytest.raises(UserError, match=r"data\.(label|groups|layout)"):
        read_dataset(put(*CLASSES), choices)


def test_the_description(put, tmp_path):
    put("dog/a\x1b.wav", seconds=57)
    root = put(*CLASSES, "loose.wav", texts={"notes.md": ""})
    assert describe(read_dataset(root), "birds", tmp_path / "cache", None).splitlines() == [
        "Data      birds: class folders",
        "Classes   2: cat (2 clips, 0.10 min), dog (3 clips, 1.1 min)",
        "Groups    5. A group is a file (data.groups can name a column, folders or names)",
        "Folds     2, made by asc",
        "Rates     8000 Hz (5 files)",
        "Left out  1 recording without a label: loose.wav",
        "Ignored   files: notes.md",
    ]


TESTED = "cat/b.wav\ndog/b.wav\n"


@pytest.mark.parametrize(
    "texts",
    [
        {"train.txt": "cat/a.wav\ndog/a.wav", "test.txt": TESTED},
        {"testing_list.txt": TESTED, "validation_list.txt": "cat/a.wav"},
        {"splits/val_files.csv": f"filename\n{TESTED}"},
        {"test.txt": TESTED, "labels.csv": "\n".join(["path,label", *(f"{name},{name[:3]}" for name in CLASSES)])},
        {
            "labels.csv": "path,label\ncat/a.wav,cat\ndog/a.wav,dog",
            "test.csv": "path,label\ncat/b.wav,cat\ndog/b.wav,dog",
        },
    ],
)
def test_a_list_of_the_test_recordings_is_the_split(put, texts):
    dataset = read_dataset(put(*CLASSES, texts=texts))
    assert (sides(dataset), dataset.understood.ignored) == (SPLIT, [])


def test_a_bare_list_holds_no_labels_unless_its_name_may_be_one(put):
    clean = read_dataset(put(*CLASSES))
    dataset = read_dataset(put(texts={"file_list.txt": "\n".join(CLASSES), "train.txt": TESTED}))
    assert (dataset.recordings, len(dataset.folds)) == (clean.recordings, 2)
    assert dataset.understood.ignored == ["files: file_list.txt, train.txt"]
    with pytest.raises(UserError, match=r"(?s)second side.*cat/b.wav"):
        read_dataset(put(texts={"test.txt": TESTED}))
    with pytest.raises(UserError, match=r"(?s)may hold labels.*angry.txt"):
        read_dataset(put(texts={"angry.txt": TESTED}))


def test_a_competitions_list_of_unlabelled_ids_is_passed_over(put):
    texts = {"train.csv": "ID,Class\n1,cat\n2,dog\n3,cat\n4,dog", "test.csv": "ID\n5\n6"}
    dataset = read_dataset(put(*(f"train/{n}.wav" for n in "1234"), "test/5.wav", "test/6.wav", texts=texts))
    assert (len(dataset.folds), dataset.understood.left_out) == (
        2,
        ["2 recordings without a label: test/5.wav, test/6.wav"],
    )


@pytest.mark.parametrize(
    ("classes", "files"),
    [
        (["bus", "test_tone", "train", "train_station"], ["a.wav", "b.wav"]),
        (["invalid", "valid"], ["a.wav", "b.wav"]),
        (["child", "old", "young"], ["a.wav", "b.wav"]),
        (["keep", "trash"], ["a.wav", "b.wav"]),
        (["backup_alarm", "horn", "old_engine"], ["a.wav", "b.wav"]),
        (["class_0", "class_1"], ["anna/a.wav", "bo/a.wav"]),
    ],
)
def test_classes_may_be_named_nearly_like_sides_or_places(put, classes, files):
    assert read_dataset(put(*(f"{label}/{file}" for label in classes for file in files))).classes == classes


def test_a_list_is_checked_against_class_folders_with_subfolders_but_not_against_a_split(put):
    rows = "path,label\ntrain/a.wav,bus\ntrain/b.wav,train\ntest/c.wav,bus"
    root = put("train/a.wav", "train/b.wav", "test/c.wav", texts={"all.csv": rows})
    assert sides(read_dataset(root)) == [["bus a.wav", "train b.wav"], ["bus c.wav"]]
    rows = "path,label\ncat/yard/a.wav,dog\ndog/barn/b.wav,cat"
    put("own/cat/yard/a.wav", "own/dog/barn/b.wav", texts={"own/guesses.csv": rows})
    with pytest.raises(UserError, match=r"(?s)disagree.*cat/yard/a.wav is 'dog'"):
        read_dataset(root / "own")


def test_a_models_detections_do_not_replace_class_folders_unasked(put):
    table = "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\tConfidence\n1\t0\t3\tTawny Owl\t0.3"
    root = put(*CLASSES, texts={f"{name[:-4]}.BirdNET.selection.table.txt": table for name in CLASSES})
    with pytest.raises(UserError, match=r"detections.*data.layout=mixed.*data.layout=folders"):
        read_dataset(root)
    assert read_dataset(root, Choices(layout="mixed")).classes == ["Tawny Owl"]


@pytest.mark.parametrize("folder", ["", "features/"])
def test_of_audio_and_arrays_the_kind_that_the_model_takes_is_read(put, folder):
    arrays = [folder + name.replace(".wav", ".npy") for name in CLASSES]
    root = put(*CLASSES, texts={name: b"\0" + name.encode() for name in arrays})
    dataset = read_dataset(root)
    assert [each.id for each in dataset.recordings] == CLASSES
    assert dataset.understood.ignored == [f"files: {', '.join(arrays)}"]
    choices = Choices.typed(None, None, None, spectrograms=True)
    choices.check_unused("data=esc50")
    assert [each.id for each in read_dataset(root, choices).recordings] == arrays


def beside_each(suffix, text):
    return {name.replace(".wav", suffix): text.replace("#", "abcd"[number]) for number, name in enumerate(CLASSES)}


def table(header, cells):
    return "\n".join([header, *(f"{name},{cells.replace('#', name)}" for name in CLASSES)])


@pytest.mark.parametrize(
    "texts",
    [
        beside_each(".json", '{"id": 7, "name": "#", "tags": ["pet", "loud"], "license": "CC0", "username": "bo"}'),
        beside_each(".tsv", "start\tend\ttext\n0\t2000\tWord #.\n")
        | beside_each(".txt", "Word #.\n")
        | beside_each(".srt", "1\n00:00:00,000 --> 00:00:02,000\nWord #.\n\n")
        | beside_each(".vtt", "WEBVTT\n\n00:00.000 --> 00:02.000\nWord #.\n\n")
        | beside_each(".json", '{"text": "Word #.", "segments": [], "language": "en"}'),
        {"metadata.csv": table("file_name,transcription,duration", "Always the same sentence.,3")},
        {"metadata.csv": table("file_name,text", "This is #")},
    ],
)
def test_transcripts_and_the_details_of_downloads_are_no_labels(put, texts):
    clean = read_dataset(put(*CLASSES))
    dataset = read_dataset(put(texts=texts))
    assert dataset == clean
    assert all(name in dataset.understood.ignored[0] for name in texts)


@pytest.mark.parametrize(
    "texts",
    [
        beside_each(".json", '{"species": "owl", "license": "CC0"}'),
        beside_each(".json", '{"bird": "owl"}'),
        beside_each(".tsv", "start\tend\ttext\n0\t2\towl\n"),
        beside_each(".srt", "1\n00:00:00,000 --> 00:00:02,000\nowl\n"),
        {"metadata.csv": table("file_name,transcription,mood", "This is #,sad")},
        {"metadata.csv": table("file_name,text", "owl")},
    ],
)
def test_what_only_resembles_them_may_hold_labels(put, texts):
    with pytest.raises(UserError, match="may hold labels"):
        read_dataset(put(*CLASSES, texts=texts))


def test_a_table_of_pieces_that_are_not_there_is_ignored_if_another_labels_everything(put):
    names = [f"{genre}.0000{number}" for genre in ("blues", "rock") for number in range(2)]

    def features(ending):
        return "\n".join(["filename,length,tempo,label", *(f"{name}{ending},661794,99,{name[:-6]}" for name in names)])

    files = [f"Data/genres_original/{name[:-6]}/{name}.wav" for name in names]
    root = put(*files, texts={"Data/features_3_sec.csv": features(".0.wav")})
    with pytest.raises(UserError, match="lists pieces"):
        read_dataset(root)
    dataset = read_dataset(put(texts={"Data/features_30_sec.csv": features(".wav")}))
    assert ([each.id for each in dataset.recordings], dataset.classes) == (files, ["blues", "rock"])
    assert dataset.understood.ignored[-1] == "files: Data/features_3_sec.csv"

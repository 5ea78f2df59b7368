import pytest

from asc.data.layouts import read_dataset
from asc.errors import UserError


@pytest.fixture
def manifest(tmp_path):
    """Writes lines as meta.csv, beside a.wav to f.wav and copy.wav, which equals a.wav."""
    for name in "abcdef":
        (tmp_path / f"{name}.wav").write_text(name)
    (tmp_path / "copy.wav").write_text("a")

    def write(*lines):
        (tmp_path / "meta.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "meta.csv"

    return write


def ids(side):
    return [recording.id for recording in side]


def test_labels_stay_text(manifest):
    labels = ["cafe/restaurant", "NA", "007", "café", "<b>", "=1+1"]
    path = manifest("path,label", *(f"{name}.wav,{label}" for name, label in zip("abcdef", labels, strict=True)))
    assert [recording.label for recording in read_dataset(path).recordings] == labels


def test_stretches_with_decimal_commas_and_backslashes(manifest, tmp_path):
    path = manifest("Path;Label;Onset;Offset;Device", "x\\a.wav;dog;0;1,5;b", "x\\a.wav;cat;1,5;;", "b.wav;cat;;;")
    (tmp_path / "x").mkdir()
    (tmp_path / "a.wav").rename(tmp_path / "x/a.wav")
    recordings = read_dataset(path).recordings
    assert [(each.id, each.path, each.group, each.onset, each.offset, each.tags) for each in recordings] == [
        ("b.wav", tmp_path / "b.wav", "b.wav", 0, None, {}),
        ("x/a.wav#0-1.5", tmp_path / "x/a.wav", "x/a.wav", 0, 1.5, {"device": "b"}),
        ("x/a.wav#1.5-", tmp_path / "x/a.wav", "x/a.wav", 1.5, None, {}),
    ]


def test_given_folds_ignore_the_order_and_repeats_of_rows(manifest, tmp_path):
    rows = ["a.wav,x,1", "b.wav,y,1.0", "c.wav,x,fold2", "d.wav,z,2"]
    dataset = read_dataset(manifest("path,label,fold", *rows))
    assert (ids(dataset.split(2).train), ids(dataset.split(2).test)) == (["a.wav", "b.wav"], ["c.wav", "d.wav"])
    assert dataset.classes == ["x", "y", "z"]
    manifest("path,label,fold", *rows[::-1], "./a.wav,x,1")
    assert read_dataset(tmp_path) == dataset


def test_empty_test_labels_make_an_evaluation_set(manifest):
    dataset = read_dataset(manifest("path,label,split", "a.wav,x,Train", "b.wav,y,train", "c.wav,,TEST"))
    assert [(each.id, each.label) for each in dataset.split(1).test] == [("c.wav", None)]
    assert ids(dataset.split(1).train) == ids(dataset.split("all").train) == ["a.wav", "b.wav"]
    split = read_dataset(manifest("path,label", "a.wav,", "b.wav,")).split(1)
    assert (ids(split.train), ids(split.test)) == ([], ["a.wav", "b.wav"])


def test_a_split_without_test_rows_trains_only_on_all(manifest):
    dataset = read_dataset(manifest("path,label,split", "a.wav,x,train", "b.wav,y,train"))
    assert len(dataset.split("all").train) == 2
    with pytest.raises(UserError, match="no row whose split is test"):
        dataset.split(1)


def test_rows_of_one_file_and_copies_chain_groups_together(manifest):
    rows = ["a.wav,x,g4,0,1", "copy.wav,x,g3,,", "b.wav,x,g3,0,1", "b.wav,y,g2,1,2", "c.wav,y,g2,,", "d.wav,y,g1,,"]
    dataset = read_dataset(manifest("path,label,group,onset,offset", *rows))
    assert [each.group for each in dataset.recordings] == ["g2"] * 5 + ["g1"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["path,label", "gone.wav,x", "a.wav,x", "lost.wav,y"], r"(?s)2 missing files.*gone.wav.*lost.wav"),
        (["path,label,split", "a.wav,x,train", "./a.wav,x,test"], "a.wav in train; a.wav in test"),
        (["path,label,split", "a.wav,x,train", "copy.wav,x,test"], "a.wav in train; copy.wav in test"),
        (["path,label,fold,group", "a.wav,x,1,bo", "b.wav,y,2,bo"], "group bo: a.wav in fold 1; b.wav in fold 2"),
        (["path,label,fold,onset,offset", "a.wav,x,1,0,1", "a.wav,x,2,1,2"], "a.wav#0-1 in fold 1; a.wav#1-2 in"),
        (["path,label,group", "a.wav,x,Anna", "b.wav,x,anna"], "'Anna' and 'anna'"),
        (["path,label", "a.wav,x", "a.wav,y"], "the same audio different labels"),
        (["path,label,onset,offset", "a.wav,x,0,5", "a.wav,y,4,6"], r"'x' \(0 s to 5 s\) overlaps 'y'"),
        (["path,label,onset,offset", "a.wav,x,5,2"], "line 2: the offset 2 is not after"),
        (["path,label,offset", "a.wav,x,5"], "line 2: an offset without an onset"),
        (["path,label", "a.wav,x", "b.wav,"], "line 3: b.wav"),
        (["path,label,split", "a.wav,,train", "b.wav,x,test"], "line 2: a.wav"),
        (["path,label,split", "a.wav,x,train", "b.wav,x,test", "c.wav,,test"], "line 4: c.wav"),
        (["path,label", ",x"], "line 2: the path is empty"),
        (["path,label,fold", "a.wav,x,1", "b.wav,x,"], "line 3: the fold"),
        (["path,label,split", "a.wav,x,some"], "line 2: the split is 'some'"),
        (["path,label,fold,split", "a.wav,x,1,test"], "both a fold and a split"),
    ],
)
def test_refusals_name_the_cause(manifest, lines, message):
    with pytest.raises(UserError, match=message):
        read_dataset(manifest(*lines))


def test_a_label_column_of_names_is_refused_before_any_file_is_looked_for(manifest):
    with pytest.raises(UserError, match=r"2,001 classes \('clip0', 'clip1', "):
        read_dataset(manifest("path,label", *(f"{number}.wav,clip{number}" for number in range(2001))))


def test_too_many_folds_are_refused(manifest, monkeypatch):
    monkeypatch.setattr("asc.data.recording.MOST_FOLDS", 2)
    with pytest.raises(UserError, match="3 folds"):
        read_dataset(manifest("path,label,fold", "a.wav,x,1", "b.wav,x,2", "c.wav,x,3"))

import pytest

from asc.data.layouts import read_dataset
from asc.errors import UserError
from asc.inference.segment.reference import read_reference

CLEAN = "0.000000\t2.500000\tspeech\n4.000000\t9.250000\tmusic, café\n"


def read(folder, text):
    (folder / "x.txt").write_bytes(text.encode())
    return read_reference(folder / "x.txt", folder / "x.wav", None)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\t\r\n\r\n"),
        CLEAN.replace(".", ","),
        CLEAN.replace("\t", "  "),
        CLEAN.replace("\n", "\n\\\t100.000000\t-1.000000\n"),
        CLEAN + "5.000000\t5.000000\ta point\n6.000000\t6.000000\t\n",
        '"4"\t"9.25"\t"music, café"\n"0"\t"2.5"\t"speech"',
        "0\t2\tspeech\n1\t2.5\tspeech\n4\t9.25\tmusic, café\n5\t6\tmusic, café",
    ],
)
def test_label_files_as_they_are_saved(tmp_path, text):
    assert read(tmp_path, text) == [(0, 2.5, "speech"), (4, 9.25, "music, café")]


def test_quotes_within_a_label_stay(tmp_path):
    assert read(tmp_path, '0\t1\t"Aria" on 12" vinyl\n') == [(0, 1, '"Aria" on 12" vinyl')]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\t5\tspeech\n4\t6\tmusic\n", r"'speech' \(0 s to 5 s\) overlaps 'music' \(4 s to 6 s\)"),
        ("1\t1\tspeech\n2\t2\tmusic\n", "only point labels"),
        ("0\t1\tspeech\n1\t2\t\n", "line 2: the label has no text"),
        ("3\t1\tspeech\n", "line 1: the label ends before"),
        ("0;1;speech\n", "no other format.*starts with: 0;1;speech"),
        ("0\t1\tspeech\tmusic\n", "line 1.*Export Labels"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("prefix", ["", "shows/"])
def test_a_folder_of_annotated_recordings_is_split_by_file(tmp_path, prefix):
    (tmp_path / prefix).mkdir(exist_ok=True)
    for name in ("x", "y", "unlabelled"):
        (tmp_path / f"{prefix}{name}.wav").write_text(name)
    for name in "xy":
        (tmp_path / f"{prefix}{name}.txt").write_text(CLEAN, encoding="utf-8")
    dataset = read_dataset(tmp_path)
    assert sorted(
        [(each.id, each.label, each.onset, each.offset) for each in dataset.split(n).test] for n in (1, 2)
    ) == [
        [(f"{prefix}{name}.wav#0-2.5", "speech", 0, 2.5), (f"{prefix}{name}.wav#4-9.25", "music, café", 4, 9.25)]
        for name in "xy"
    ]
    assert "unlabelled.wav" in dataset.understood.left_out[0]

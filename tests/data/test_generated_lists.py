"""The readers of lists on generated text: any spelling gives the clean result, and nonsense gives a message."""

import csv
import io
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from asc.data.labels.reading import read_label_file
from asc.data.layouts import read_dataset
from asc.errors import UserError

FILES = ["a.wav", "b c.wav", "d,e.wav", "é.wav", "sub/f.wav"]
labels = st.sampled_from(["dog", "NA", "007", "café", "cafe/restaurant", "a, b; c", 'the "hum"', "雨", "=1+1"])
lengths = st.lists(st.tuples(st.integers(1, 400_000).map(lambda count: count / 100), labels), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("lists")
    for name in FILES:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(name)
    (root / "evaluation_setup").mkdir()
    return root


def save(path, rows, data=None, delimiters="\t"):
    """Clean without `data`. With it, as an editor or a spreadsheet might."""

    def choose(*options):
        return data.draw(st.sampled_from(options)) if data else options[0]

    text, pad, empty_cells = io.StringIO(), choose("", " ", "\xa0"), [""] * choose(0, 2)
    ending, quoting = choose("\n", "\r\n", "\r"), choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=choose(*delimiters), lineterminator=ending, quoting=quoting)
    for row in rows:
        writer.writerows([empty_cells] * choose(0, 1))
        writer.writerow([f"{pad}{cell}{pad}" for cell in row] + empty_cells)
    path.write_bytes(unicodedata.normalize(choose("NFC", "NFD"), text.getvalue()).encode(choose("utf-8", "utf-8-sig")))
    return path


def end_to_end(drawn):
    onset = 0.0
    for length, label in drawn:
        yield onset, (onset := round(onset + length, 2)), label


def spelled(name, data):
    return data.draw(st.sampled_from([name, f"./{name}", name.replace("/", "\\")]))


def read_labels(path):
    return sorted(each.stretch for file in read_label_file(path) for each in file.annotations)


def contents(dataset):
    return dataset.recordings, dict(dataset.folds)


@given(st.dictionaries(st.sampled_from(FILES), lengths, min_size=1), st.sampled_from(".,"), st.data())
def test_a_manifest_in_any_spelling(folder, drawn, mark, data):
    rows = [(name, label, on, off) for name, own in drawn.items() for on, off, label in end_to_end(own)]
    header = ["path", "label", "onset", "offset"]
    clean = read_dataset(save(folder / "list.csv", [header, *rows]))
    assert {(each.path, each.label, each.onset, each.offset) for each in clean.recordings} == {
        (folder / name, *rest) for name, *rest in rows
    }
    typed = [
        [spelled(name, data), label, *(str(time).replace(".", mark) for time in times), "a note"]
        for name, label, *times in data.draw(st.permutations(rows + rows[:1]))
    ]
    order = data.draw(st.permutations(range(5)))
    table = [[row[index] for index in order] for row in [["Path", "LABEL", "Onset (s)", "offset", "notes"], *typed]]
    title = data.draw(st.sampled_from([[], [["Field recordings, May"]]]))
    assert contents(read_dataset(save(folder / "list.csv", title + table, data, ",;\t|"))) == contents(clean)


@given(st.lists(labels, min_size=len(FILES), max_size=len(FILES)), st.booleans(), st.data())
def test_dcase_lists_in_any_spelling(folder, drawn, has_header, data):
    rows = list(zip(FILES, drawn, strict=True))
    for part, own in {"train": rows[:3], "evaluate": rows[3:]}.items():
        header = [data.draw(st.sampled_from([["filename", "scene_label"], ["Filename", "Scene_Label"]]))] * has_header
        typed = [(spelled(name, data), label) for name, label in data.draw(st.permutations(own + own[:1]))]
        save(folder / f"evaluation_setup/fold1_{part}.txt", header + typed, data, "\t,;" if header else "\t,")
    split = read_dataset(folder).split(1)
    for side, own in ((split.train, rows[:3]), (split.test, rows[3:])):
        assert [(each.id, each.label) for each in side] == sorted(own)


@given(lengths, st.sampled_from(".,"), st.sampled_from([2, 6]), st.data())
def test_audacity_labels_in_any_spelling(folder, drawn, mark, decimals, data):
    stretches = list(end_to_end(drawn))
    typed = [
        [*(f"{time:.{decimals}f}".replace(".", mark) for time in times), label]
        for *times, label in data.draw(st.permutations([*stretches, (1, 1, "a point")]))
    ]
    assert read_labels(save(folder / "labels.txt", typed, data)) == stretches


WORDS = [
    *("path", "label", "fold", "split", "group", "onset", "offset", "filename", "scene_label", "train", "test", *FILES),
    *("", "0", "1", "2", "1,250", "1.250,5", "1e308", "-0", "nan", "²", "٣", "9" * 5000, '"', '""', "\\", "~", "~/"),
    *("/", ".", "..", "#", "é" * 300, "\ufeff", "\x0c", "\x85", "\u2028"),
]
cells = st.one_of(*[st.sampled_from(WORDS)] * 2, st.sampled_from(FILES), st.sampled_from("012"), st.text(max_size=4))
HEADS = [[], ["path", "label"], ["path", "label", "onset", "offset"], ["path", "label", "fold"], ["filename"]]
HEADS += [["path", "label", "split", "group"], ["scene_label", "source_label", "filename"]]
texts = st.builds(
    lambda head, rows, delimiter: "\n".join(map(delimiter.join, [head, *rows])),
    st.sampled_from(HEADS),
    st.lists(st.lists(cells, max_size=4), max_size=4),
    st.sampled_from("\t\t,; "),
)


@given(texts | st.text(), texts)
@example("_" * 99_999 + "\n" + " _" * 49_999, "")  # on which a careless pattern takes minutes
def test_any_text_gives_a_result_or_a_message(folder, text, other):
    for name, content in {"fold1_train.txt": text, "fold1_evaluate.txt": other}.items():
        (folder / "evaluation_setup" / name).write_text(content, encoding="utf-8")
    (path := folder / "list.csv").write_text(text, encoding="utf-8")
    with suppress(UserError):
        assert all(0 <= onset < offset for onset, offset, _ in read_labels(path))
    for root in (path, folder):
        with suppress(UserError):
            dataset = read_dataset(root)
            assert all(each.path.is_file() for each in dataset.recordings)
            for split in dataset.folds.values():
                assert split.test
                assert all(each.label for each in split.train)
                assert not {each.path for each in split.train} & {each.path for each in split.test}

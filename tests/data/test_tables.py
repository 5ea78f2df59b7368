import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc.data import tables
from asc.data.tables import read_table
from asc.errors import UserError

CLEAN = "path,label\na.wav,café\nb c.wav,NA\n"


def read(folder, content, optional=("group", "onset")):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, ("path", "label"), optional)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace(",", " ,\xa0 "),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("path,label", "Path,LABEL"),
        CLEAN.replace("\nb", "\npath,label\nb"),
        "\ufeff" + CLEAN,
        'Field trip, "May; 2024\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        'label,notes,path\n"café","two, long\nlines",a.wav\n"NA" ,,"b c.wav"',
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [{"path": "a.wav", "label": "café"}, {"path": "b c.wav", "label": "NA"}]


def test_rows_know_their_line_and_lack_no_column(tmp_path):
    rows = read(tmp_path, "title\npath,label,Onset (s)\n\na.wav,x,1\nb.wav\n")
    assert [(row.line, row["label"], row["onset"], row["group"]) for row in rows] == [
        (4, "x", "1", ""),
        (5, "", "", ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("path,label\na,b".encode("utf-16-le"), "not UTF-8"),
        ("", "no header row"),
        ("file,class\na.wav,dog\n", "columns path, label.*file,class"),
        ("path,label\n", "no rows"),
        ("path,label,label\na.wav,x,y\n", "several columns named label"),
        ("path,label\na.wav,dog, barking\n", "line 2: more cells"),
        ('path,label,notes\na.wav,x,"oops\nb.wav,y,\n', "line 2: a quote is not closed"),
        ("path,label,Groups\na.wav,x,g\n", "'Groups' looks like 'group'"),
        ("path,label,onset (ms)\na.wav,x,500\n", "looks like 'onset'"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_LINES", "MOST_LINE_LENGTH"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 2)
    with pytest.raises(UserError, match="the limit"):
        read(tmp_path, CLEAN)


cells = st.text("aé07 ,;\t|\"'=<\\", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("path", "label"), *rows])
    assert [(row["path"], row["label"]) for row in read_table(path, ("path", "label"))] == rows

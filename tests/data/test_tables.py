import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc.data.labels import text_files
from asc.data.labels.reading import read_label_file
from asc.errors import UserError

CLEAN = "path,label\na.wav,café\nb c.wav,NA\n"


def read(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_label_file(path)[0].annotations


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
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("path,label", "File Name,Species"),
        "fileName,target,category\na.wav,0,café\nb c.wav,1,NA",
        'Field trip, "May; 2024\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        'label,notes,path\n"café","two, long\nlines",a.wav\n"NA" ,,"b c.wav"',
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert [(row.recording, row.label) for row in read(tmp_path, text)] == [("a.wav", "café"), ("b c.wav", "NA")]


def test_rows_know_their_line_and_lack_no_column(tmp_path):
    rows = read(tmp_path, "title\npath,label,Onset (s)\n\na.wav,x,1\nb.wav\n")
    assert [(row.line, row.label, row.onset, row.group) for row in rows] == [
        (4, "x", 1, ""),
        (5, "", 0, ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("Datei,Klasse\na.wav,dog\n", "columns path, label.*Datei,Klasse"),
        ("file,Klasse,Ort\na.wav,dog,x\n", "data.label to the column with the labels: Klasse, Ort"),
        ("file,species,call type\na.wav,x,y\n", "data.label to the column with the labels: species, call type"),
        ("path,label,label\na.wav,x,y\n", "several columns named label"),
        ("path,label\na.wav,dog, barking\n", "line 2: more cells"),
        ('path,label,notes\na.wav,x,"oops\nb.wav,y,\n', "line 2: a quote is not closed"),
        ("path,label,Group no\na.wav,x,g\n", "'Group no' looks like 'group'"),
        ("path,label,start (samples)\na.wav,x,500\n", "looks like 'onset'"),
        ("path,label,start_time\na.wav,x,06:30:00\n", "looks like 'onset'"),
        ("path,label,onset,end_frame\na.wav,x,0,9\n", "looks like 'offset'"),
        ("path,label,start,begin,end\na.wav,x,0,1,2\n", "both start and begin could be the onset"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_LINES", "MOST_LINE_LENGTH"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(text_files, limit, 1)
    with pytest.raises(UserError, match="the limit"):
        read(tmp_path, CLEAN)


cells = st.text("aé07 ,;\t|\"'=<\\", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("path", "label"), *rows])
    assert [(row.recording, row.label) for row in read_label_file(path)[0].annotations] == rows

"""The same labels, as each program saves them, give the same dataset."""

import datetime
import io
import json
from collections import Counter

import openpyxl
import pytest

from asc.data.choices import Choices
from asc.data.labels.audacity import audacity_lines
from asc.data.labels.reading import read_label_file
from asc.data.layouts import read_dataset
from asc.errors import UserError

FILES = ["siteA/x.wav", "siteA/y 2.wav", "siteB/z.wav"]
EVENTS = [(0.25, 1.0, "wren"), (1.5, 2.75, "café")]
ROWS = [(name, *event) for name in FILES for event in EVENTS]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def table(header, row, mark=","):
    return "\n".join([header, *(mark.join(map(str, row(*each))) for each in ROWS)])


def beside(ending, text, folder=None):
    return {(f"{folder}/{name[6:-4]}" if folder else name[:-4]) + ending: text for name in FILES}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def raven(events=EVENTS, columns="Species"):
    views = [
        f"{number}\t{view} 1\t1\t{on}\t{off}\t100\t900\t{label * (view == 'Spectrogram')}"
        for number, (on, off, label) in enumerate(events, 1)
        for view in ("Waveform", "Spectrogram")
    ]
    return "\r\n".join([f"{RAVEN}\t{columns}", *views])


def raven_sequence(offsets=True):
    lines = [f"{RAVEN}\tBegin Path\tAnnotation" + "\tFile Offset (s)" * offsets]
    for number, (name, on, off, label) in enumerate(ROWS):
        before, path = 3 * FILES.index(name), "D:\\field\\" + name.replace("/", "\\")
        lines.append(
            f"{number}\tSpectrogram 1\t1\t{before + on}\t{before + off}\t1\t9\t{path}\t{label}" + f"\t{on}" * offsets
        )
    return "\n".join(lines)


def textgrid(short=False, **tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", "xmax = 3"]
    lines += ["<exists>" if short else "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, events) in enumerate(tiers.items(), 1):
        intervals = [(0, events[0][0], ""), *events]
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", "xmax = 3"]
        lines.append(f"intervals: size = {len(intervals)}")
        for count, (on, off, label) in enumerate(intervals, 1):
            lines += [f"intervals [{count}]:", f"xmin = {on}", f"xmax = {off}", f'text = "{label}"']
    if short:
        lines[3:] = [line.rpartition("= ")[2] for line in lines[3:] if not line.endswith(":")]
    return "\n".join(lines)


REGIONS = [{"start": on, "end": off, "channel": 0, "labels": [label]} for on, off, label in EVENTS]
UPLOADS = [f"/data/upload/1/0f3a9c1{n}-{name[6:].replace(' ', '_')}" for n, name in enumerate(FILES)]


def label_studio(*more):
    results = [{"from_name": "bird", "type": "labels", "value": region} for region in REGIONS]
    skipped = {"was_cancelled": True, "result": [{"from_name": "bird", "value": {"choices": ["owl"]}}]}
    annotations = [{"result": [*results, *more]}, skipped]
    return json.dumps([{"data": {"audio": url}, "annotations": annotations, "predictions": []} for url in UPLOADS])


AUDACITY = "".join(f"{on:.6f}\t{off:.6f}\t{label}\n" for on, off, label in EVENTS)
PLAIN = table("path,onset,offset,label", lambda *row: row)
FORMS = {
    "audacity": beside(".txt", AUDACITY),
    "audacity with a second suffix": beside(".audacity.txt", AUDACITY),
    "audacity after the whole name": beside(".wav.txt", AUDACITY),
    "audacity with a word added": beside("_labels.txt", AUDACITY),
    "audacity in a folder of its own": beside(".txt", AUDACITY, "labels"),
    "a DCASE .ann file": beside(".ann", AUDACITY),
    "a table beside each": beside(".csv", "id,start,end,class\n1,0.25,1,wren\n2,1.5,2.75,café"),
    "raven with two views": beside(".Table.1.selections.txt", raven()),
    "raven, a table for each class": beside(".Table.1.selections.txt", raven(EVENTS[:1]))
    | beside(".Table.2.selections.txt", raven(EVENTS[1:])),
    "raven over several files": {"all.selections.txt": raven_sequence()},
    "textgrid": beside(".TextGrid", textgrid(calls=EVENTS)),
    "textgrid, short": beside(".TextGrid", textgrid(short=True, calls=EVENTS)),
    "textgrid in UTF-16": beside(".textgrid", textgrid(calls=EVENTS).encode("utf-16")),
    "label studio": {"project-1.json": label_studio()},
    "label studio's JSON-MIN": {"min.json": json.dumps([{"audio": url, "id": 1, "label": REGIONS} for url in UPLOADS])},
    "label studio's CSV": {
        "export.csv": "\n".join(
            ["audio,id,label", *(f'{url},1,"' + json.dumps(REGIONS).replace('"', '""') + '"' for url in UPLOADS)]
        )
    },
    "any name": {"what I heard.csv": PLAIN},
    "UTF-16": {"labels.csv": PLAIN.encode("utf-16")},
    "in a folder of its own": {"lists/all.csv": PLAIN},
    "one for each site": {
        f"{site}/metadata.csv": "\n".join(
            [
                "file_name,start,end,label",
                *(f"{name[6:]},{on},{off},{label}" for name, on, off, label in ROWS if site in name),
            ]
        )
        for site in ("siteA", "siteB")
    },
    "start_time": {"meta.csv": table("file,start_time,end_time,label", lambda *row: row)},
    "Begin Time (s)": {"meta.csv": table("path,Begin Time (s),End Time (s),label", lambda *row: row)},
    "a duration": {"meta.csv": table("path,onset,duration,label", lambda n, on, off, c: (n, on, off - on, c))},
    "milliseconds": {
        "meta.csv": table("path,startMs,endMs,label", lambda n, on, off, c: (n, int(on * 1000), int(off * 1000), c))
    },
    "clock times": {"meta.csv": table("path,from,to,label", lambda n, on, off, c: (n, f"0:0{on}", f"0:00:0{off}", c))},
    "ids without suffixes": {"meta.csv": table("id,onset,offset,label", lambda n, *rest: (n[6:-4], *rest))},
    "NeMo's JSON lines": {
        "manifest.json": "\n".join(
            json.dumps({"audio_filepath": name, "offset": on, "duration": off - on, "label": label})
            for name, on, off, label in ROWS
        )
    },
    "DESED's list": {"a.tsv": table("filename\tonset\toffset\tevent_label", lambda n, *rest: (n[6:], *rest), "\t")},
    "TUT's list": {"a.txt": table("", lambda n, *rest: (n, "street", *rest, "mixture"), "\t")},
    "a workbook": {
        "meta.xlsx": workbook(
            Notes=[["Counted in May"]],
            Calls=[
                ["Survey"],
                [],
                ["File", "Start (s)", "End (s)", "Species"],
                *([name, on, datetime.timedelta(seconds=off), label] for name, on, off, label in ROWS),
            ],
        ),
        "~$meta.xlsx": b"lock",
    },
}


def stretches(dataset):
    return [(each.id.partition("#")[0], each.onset, each.offset, each.label) for each in dataset.recordings]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_dataset(put, form):
    dataset = read_dataset(put(*FILES, texts=FORMS[form]))
    assert stretches(dataset) == ROWS
    assert [each.group for each in dataset.recordings] == [name for name, *_ in ROWS]
    assert not dataset.understood.left_out


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl", "labels.xlsx"])
def test_hugging_faces_metadata_and_a_workbook_go_before_folders(put, name):
    rows = list(zip(FILES, ["7", "1.5", "7"], strict=True))
    text = {
        "metadata.csv": "\n".join(["file_name,label", *map(",".join, rows)]),
        "metadata.jsonl": "\n".join(
            json.dumps({"file_name": file, "label": json.loads(label)}) for file, label in rows
        ),
        "labels.xlsx": workbook(A=[["path", "label"], *([file, float(label)] for file, label in rows)]),
    }[name]
    root = put(*FILES, texts={name: text})
    for source in (root, root / name):
        assert [(each.id, each.label) for each in read_dataset(source).recordings] == rows


QUALITY = {"from_name": "quality", "value": {"choices": ["good"]}}


@pytest.mark.parametrize(
    ("texts", "choices", "key"),
    [
        (
            beside(".TextGrid", textgrid(notes=[(1, 2, "wind")], calls=EVENTS)),
            "tier with the labels: notes, calls",
            "calls",
        ),
        (
            beside(".txt", raven([(*each[:2], f"{each[2]}\tsong") for each in EVENTS], "Species\tAnnotation")),
            "Species, Annotation",
            "species",
        ),
        (beside(".txt", raven(columns="Vogel")), "column with the labels: .*Vogel", "Vogel"),
        ({"a.json": label_studio(QUALITY)}, "control with the labels: bird, quality", "bird"),
    ],
)
def test_an_unclear_column_or_tier_is_asked_for(put, texts, choices, key):
    root = put(*FILES, texts=texts)
    with pytest.raises(UserError, match=rf"data\.label.*{choices}"):
        read_dataset(root)
    assert stretches(read_dataset(root, Choices(label=["absent", key]))) == ROWS
    with pytest.raises(UserError, match="named typo"):
        read_dataset(root, Choices(label=["typo"]))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"labels.csv": PLAIN.encode("cp1252")}, "labels.csv is not UTF-8"),
        ({"labels.xls": b"\xd0\xcf\x11\xe0\0\0"}, "labels.xls is in a format that asc does not read"),
        ({"meta.xlsx": b"PK\3\4 cut"}, "meta.xlsx cannot be read as a workbook"),
        ({"all.txt": raven_sequence(offsets=False)}, "File Offset"),
        ({"a.json": json.dumps(dict.fromkeys(FILES, "wren"))}, "a.json has no header"),
        ({"a.json": label_studio()[:-9]}, "a.json is not valid JSON"),
        ({"list.txt": "\n".join(f"{name} wren" for name in FILES)}, "list.txt has no header"),
        ({"site_labels.csv": "site,bird\nsiteA,wren\nsiteB,wren"}, "site_labels.csv has no header"),
        (beside(".eaf", "<ANNOTATION_DOCUMENT/>"), "x.eaf"),
        (beside(".txt", "wren"), "x.txt holds 'wren'"),
        (beside(".txt", "wren 0.25 1.0"), "x.txt has no header"),
        (beside(".TextGrid", textgrid(calls=EVENTS)[:300]), "x.TextGrid cannot be read"),
        ({"labels.csv": "path,label"}, "labels.csv names no recording"),
        (
            {
                "a.jsonl": "\n".join(
                    f'{{"file": "{name}", "label": {label}}}' for name, label in zip(FILES, [1, 2, "NaN"], strict=True)
                )
            },
            "without a label",
        ),
        ({"siteA/first.txt": AUDACITY}, "first.txt names no recording"),
        ({"new.csv": PLAIN, "old.csv": PLAIN.replace("0.25", "0.5")}, "(?s)differently.*new.csv and .*old.csv"),
        ({"all.csv": PLAIN, "siteA/x.txt": "0\t1\towl"}, "(?s)data.layout=annotations.*x.wav"),
    ],
)
def test_sites_are_never_learned_where_a_file_may_hold_labels(put, texts, message):
    root = put(*FILES, texts=texts)
    with pytest.raises(UserError, match=message):
        read_dataset(root)
    assert read_dataset(root, Choices(layout="folders")).classes == ["siteA", "siteB"]


def test_annotations_may_overlap_until_they_are_classes(put):
    root = put("x.wav", texts={"x.txt": "0\t2\twren\n1\t3\towl"})
    assert [each.stretch for each in read_label_file(root / "x.txt")[0].annotations] == [(0, 2, "wren"), (1, 3, "owl")]
    with pytest.raises(UserError, match=r"x.wav: 'wren' \(0 s to 2 s\) overlaps 'owl'"):
        read_dataset(root)


def test_a_recording_without_events_is_left_out_and_named(put):
    dataset = read_dataset(put(*FILES, "siteB/quiet.wav", texts={"a.csv": PLAIN + "\nsiteB/quiet.wav,,,"}))
    assert (stretches(dataset), dataset.understood.left_out) == (ROWS, ["1 recording without a label: siteB/quiet.wav"])


def test_a_missing_file_is_not_replaced_by_another_of_its_name(put):
    with pytest.raises(UserError, match=r"1 missing file"):
        read_dataset(put("a.wav", "old/b.wav", texts={"meta.csv": "path,label\na.wav,x\nb.wav,y"}))
    with pytest.raises(UserError, match=r"(?s)could mean any.*new/c.wav.*old/c.wav"):
        read_dataset(put("new/c.wav", "old/c.wav", texts={"meta.csv": "path,label\nc.wav,x"}))


TIMELINE = [(0, 1, "a\tb\n\x1b[0m"), (1, 2, "silence"), (2, 3, "unknown")]


@pytest.mark.parametrize(
    ("name", "text", "classes"),
    [
        ("x.txt", "".join(audacity_lines(TIMELINE, [TIMELINE[0][2]])), [TIMELINE[0][2]]),
        ("x.txt", "".join(audacity_lines([(0, 1, "a"), (1, 2, "silence")], ["a"])), ["a"]),
        ("x.txt", "".join(audacity_lines(TIMELINE[1:], ["silence"])), ["silence"]),
        ("x.txt", "0.000000\t1.100000\ta\n1.100000\t2.000000\tsilence\n2.000000\t3.000000\tunknown\n", ["a"]),
        ("x.txt", "0.000000\t1.000000\ta\n1.000000\t2.000000\tsilence\n", ["a", "silence"]),
        ("x.txt", "0.000000\t1.000000\ta\n1.500000\t2.000000\tunknown\n", ["a", "unknown"]),
        ("x.csv", "onset,offset,label,probability\n0,1,'=a,0.9\n1,2,unknown,0.2\n2,3,silence,1", ["=a"]),
        ("x.csv", "onset,offset,label\n0,1,a\n1,2,unknown", ["a", "unknown"]),
    ],
)
def test_unknown_and_silence_are_classes_unless_asc_wrote_them(put, name, text, classes):
    assert read_dataset(put("x.wav", texts={name: text})).classes == classes


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "label", "count", "first"),
    [
        ("audacity/spinetail.txt", [], 18, (0.101385, 0.36752, "SP")),
        ("dcase/street_fold1_reference.txt", [], None, (0.186989, 2.558792, "car")),
        ("dcase/test_dcase2018.tsv", [], None, (0, 9.971, "Vacuum_cleaner")),
        ("label-studio/labelstudio-export-20251018.json", [], None, (0, 30.426132783, "no_first_crack")),
        ("raven/Recording_1_Segment_02.Table.1.selections.txt", [], 6, (154.387792767, 154.911598217, "EATO")),
        ("raven/raven_with_Annotation_col.txt", [], 1, (1.897648166, 4.110570811, "CSWA")),
        ("raven/LBH multiple selection table warbleR.txt", ["Channel"], 11, (1.169354927, 1.342388377, "1")),
        ("textgrid/mary.TextGrid", ["word"], 4, (0.3154201182247563, 0.6755499913498981, "mary")),
    ],
)
def test_real_label_files(real_data, name, label, count, first):
    path = real_data / "annotations" / name
    (file,) = read_label_file(path, label)
    text = path.read_text()
    in_file = text.count('"start"') or sum(line[-1:].isalpha() for line in text.splitlines()) - name.endswith("tsv")
    assert (len(file.annotations) + file.points, file.annotations[0].stretch) == (count or in_file, first)


@pytest.mark.real_data
def test_real_raven_times_count_from_each_file_and_real_textgrids_agree(real_data):
    folder = real_data / "annotations"
    (file,) = read_label_file(folder / "raven/LBH multiple selection table warbleR.txt", ["Channel"])
    assert list(Counter(each.recording for each in file.annotations).values()) == [3, 2, 3, 3]
    assert file.annotations[3].stretch[:2] == pytest.approx((0.16, 0.2926), abs=1e-4)
    assert not read_label_file(folder / "raven/Recording_1_Segment_01.Table.1.selections.txt")[0].annotations
    first, *others = (read_label_file(path, ["phonemes"])[0].annotations for path in folder.glob("textgrid/the_*"))
    assert (len(first) > 10, others) == (True, [first, first])


@pytest.mark.parametrize("second", [AUDACITY.replace("0.25", "0.5"), AUDACITY + "2.8\t3\towl"])
def test_two_versions_of_a_recordings_labels_are_not_added_up_unasked(put, second):
    root = put(*FILES, texts=beside(".txt", AUDACITY, "anna") | beside(".txt", AUDACITY, "bo"))
    assert stretches(read_dataset(root)) == ROWS
    put(texts={"bo/x.txt": second})
    with pytest.raises(UserError, match=r"(?s)data.layout=mixed.*anna/x.txt and .*bo/x.txt"):
        read_dataset(root)
    assert set(stretches(read_dataset(root, Choices(layout="mixed")))) >= set(ROWS)


@pytest.mark.parametrize("name", ["x.txt.bak", "x.old.txt", "x.txt~"])
def test_a_backup_gives_no_labels(put, name):
    dataset = read_dataset(put(*FILES, texts=FORMS["audacity"] | {f"siteA/{name}": "1\t1.5\towl"}))
    assert (stretches(dataset), dataset.understood.ignored) == (ROWS, [f"files: siteA/{name}"])


def test_a_legend_is_no_manifest_and_unused_sheets_are_named(put):
    root = put("cat/1.wav", "cat/2.wav", "dog/0.wav", "dog/3.wav", texts={"classes.csv": "id,label\n0,cat\n1,dog"})
    assert read_dataset(root).understood.ignored == ["files: classes.csv"]
    calls = [["file", "species"], *([f"{n}.wav", label] for n, label in enumerate(["owl", "owl", "wren", "wren"]))]
    legend = [["id", "species"], [1, "wren"], [2, "owl"]]
    dataset = read_dataset(put(texts={"a.xlsx": workbook(May=calls, Key=legend, June=[["4.wav", "owl"]], Empty=[])}))
    assert dataset.classes == ["owl", "wren"]
    assert dataset.understood.ignored[0] == "sheets: Key in a.xlsx, June in a.xlsx"


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("label,t0,t1", ["a,1,2", "b,1,2"], "'t0' looks like 'onset'"),
        ("label,startsample,endsample", ["a,1,200", "b,1,200"], "'startsample' looks like 'onset'"),
        ("label,is_test", ["a,True", "b,False"], "'is_test' looks like 'split'"),
        ("label,is_valid", ["a,True", "b,False"], "'is_valid' looks like 'split'"),
        ("label,timestamp,duration", ["a,0,1", "b,1.5,1"], "'timestamp' looks like 'onset'"),
        ("label,time,length", ["a,0:00:01,1", "b,0:00:02,1"], "'time' looks like 'onset'"),
        ("label", ["1", "1.0"], "'1' and '1.0'"),
        ("label", ["a", "#N/A"], "spreadsheet's errors"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(put, header, cells, message):
    rows = [f"path,{header}", *map(",".join, zip(FILES, cells, strict=False))]
    with pytest.raises(UserError, match=message):
        read_dataset(put(*FILES[:2], texts={"meta.csv": "\n".join(rows)}))


@pytest.mark.parametrize("timestamp", ["2024-05-01 06:30:00", "1714545000", "06:30:00", "0"])
def test_the_time_of_recording_and_a_flag_that_never_changes_are_ignored(put, timestamp):
    rows = ["path,label,timestamp,duration,is_valid", *(f"{name},a,{timestamp},3,True" for name in FILES)]
    dataset = read_dataset(put(*FILES, texts={"meta.csv": "\n".join(rows)}))
    assert dataset.understood.ignored == ["columns: timestamp, duration, is_valid"]

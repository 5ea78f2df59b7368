"""Reading a label file of any format. The format is recognised from the content."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asc.data.labels import label_studio, tables
from asc.data.labels.annotation import LabelFile, NoLabels
from asc.data.labels.audacity import FIRST_LINE, read_audacity
from asc.data.labels.columns import header_score
from asc.data.labels.manifest import annotations_in
from asc.data.labels.text_files import read_opening, trim
from asc.data.labels.textgrid import read_textgrid

FORMATS = (
    "a table with the columns path and label (CSV, TSV, XLSX, JSON Lines), "
    "or labels from Audacity, Raven, Praat or Label Studio"
)


def read_label_file(
    path: Path, labels: Sequence[str] = (), group: str = "", names_recordings: bool = True, may_overlap: bool = False
) -> list[LabelFile]:
    """The file's annotations, or those of each sheet.

    `labels` names the column or tier to take, and `group` a manifest's column of groups. Without
    `names_recordings` the file is known to be named after a recording.
    """

    def read(table: tables.Table, labels: Sequence[str] = labels) -> LabelFile:
        return annotations_in(table, labels, group, names_recordings)

    if path.suffix.lower() in tables.WORKBOOK_SUFFIXES:
        sheets = tables.read_sheets(path)
        if files := list(map(read, tables.sheet_tables(path, sheets, header_score))):
            files = [file for file in files if not file.numbers_classes] or files
            taken = {file.sheet for file in files}
            others = [title for title, rows in sheets.items() if rows and title not in taken and len(sheets) > 1]
            return [replace(file, other_sheets=others) for file in files]
        raise NoLabels(f"{path} has no sheet with the columns path and label. Add a header row, or rename the columns.")
    opening = read_opening(path)
    if "\0" in opening:
        raise NoLabels(f"{path} is not text, or holds NUL characters. Save it as {FORMATS}.")
    if "ooTextFile" in opening[:100]:
        return [read_textgrid(path, labels, may_overlap)]
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        records = tables.read_records(path)
        if records and all(isinstance(record, dict) for record in records):
            if label_studio.is_full_export(records):
                records, control = label_studio.flattened(path, records, labels)
                return [replace(read(tables.record_table(path, records), [control]), kind="Label Studio export")]
            if header_score((table := tables.record_table(path, records)).header):
                return [read(table)]
    elif FIRST_LINE.match(opening) or not trim(opening):
        return [read_audacity(path)]
    elif header := tables.find_header(opening.split("\n"), header_score):
        return [read(tables.read_delimited(path, *header))]
    elif (event := tables.EVENT.search(opening)) and _lists_only_files(opening[: event.start()]):
        return [replace(read(tables.read_event_list(path, event)), kind="event list")]
    raise NoLabels(
        f"{path} has no header row with the columns path, label, and is in no other format that asc reads. "
        f"Save it as {FORMATS}. "
        f"It starts with: {opening.strip().partition(chr(10))[0][:200]}"
    )


def has_times(opening: str) -> bool:
    """Whether a file starts as the labels of a recording do."""
    return bool(FIRST_LINE.match(opening)) or "ooTextFile" in opening[:100] or "Begin Time (s)" in opening[:1000]


def _lists_only_files(text: str) -> bool:
    """Recordings without events may come before the first event. A header may not."""
    return all("." in line.split("\t")[0] for line in text.split("\n") if trim(line))

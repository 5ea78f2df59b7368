"""Finds the files in a folder that hold labels, and those that may."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from asc.audio import AUDIO_SUFFIXES, SPECTROGRAM_SUFFIX
from asc.data.choices import Choices
from asc.data.clips import Clip
from asc.data.discovery.descriptions import is_description, repeating, transcript_in
from asc.data.discovery.matching import Recordings, loose
from asc.data.discovery.split_lists import bare_list
from asc.data.labels.annotation import LabelFile, NoLabels, OnlyText
from asc.data.labels.reading import has_times, read_label_file
from asc.data.labels.tables import WORKBOOK_SUFFIXES, read_sheets
from asc.data.labels.text_files import read_opening
from asc.data.paths import Inventory
from asc.data.words import words
from asc.errors import UserError

_NEVER_LABELS = {
    *(".md", ".rst", ".html", ".htm", ".pdf", ".doc", ".docx", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".pt"),
    *(".py", ".ipynb", ".r", ".m", ".sh", ".bat", ".log", ".m3u", ".m3u8", ".md5", ".sha1", ".sha256", ".zip"),
}
_DOCUMENTS = re.compile(
    r"readme|licen[cs]e|attribution|credits|copying|citation|changelog|(md5|sha\d+|check)sum|submission", re.IGNORECASE
)
_BACKUP = re.compile(r"\.(bak|backup|old|orig)(\.\w+)?$|~$", re.IGNORECASE)
_PIECE = re.compile(r"[._-]\d+(?=\.\w+$)")
_UNREAD_TABLES = frozenset({".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".arrow", ".feather"})
_LABELS_IN_NAME = re.compile(r"label|annotat|meta|truth|target", re.IGNORECASE)
_HEADER_WORDS = frozenset({"label", "labels", "class", "classes", "name", "names", "id", "index", "category"})
_RECORDING_SUFFIXES = AUDIO_SUFFIXES | {SPECTROGRAM_SUFFIX}
_FILE_NAME = re.compile(rf"\w({'|'.join(map(re.escape, _RECORDING_SUFFIXES))})\b", re.IGNORECASE)

NamedAfter = tuple[LabelFile, list[Path]]  # with the recordings that it is named after, if there are any


@dataclass
class LabelFiles:
    """What the files in a user's sources say about its recordings."""

    files: list[LabelFile] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    described: set[Path] = field(default_factory=set)  # the recordings that the files name, even as having no events
    suspects: dict[Path, str] = field(default_factory=dict)  # files that may hold labels, and why each cannot be used
    lists: dict[Path, list[Path]] = field(default_factory=dict)  # files that only list recordings


def search(inventory: Inventory, recordings: Recordings, choices: Choices, found: LabelFiles) -> list[NamedAfter]:
    """Read a folder's label files. Files that cannot be used, and bare lists, are noted in `found`.

    A file may hold labels if it is named after a recording, names recordings, or starts with times.
    """
    folders = {name.rpartition("/")[0] for name in inventory.recordings}
    filled: list[NamedAfter] = []
    empty: list[NamedAfter] = []
    transcripts = {}
    known_words = _HEADER_WORDS.union(*map(words, folders))
    for path in inventory.others.values():
        suffix = path.suffix.lower()
        if suffix in _NEVER_LABELS or not path.is_file():
            continue
        if suffix in _RECORDING_SUFFIXES and path.stem.casefold() != "labels":  # the kind that the model does not take
            continue
        text = _text_of(path)
        if "\0" in text:
            if suffix in _UNREAD_TABLES or _LABELS_IN_NAME.search(path.stem):
                found.suspects[path] = f"{path} is in a format that asc does not read. Save it as CSV UTF-8 or XLSX."
            continue
        if _BACKUP.search(path.name) and path.with_name(_BACKUP.sub(r"\2", path.name)).exists():
            continue
        named_after = recordings.named_by(path)
        if named_after and suffix == ".json" and not choices.label and is_description(text):
            continue
        if not named_after and (
            _DOCUMENTS.search(path.name) or not _may_hold_labels(path, text, recordings, known_words)
        ):
            continue
        is_manifest = not named_after and _names_recordings(path, text, recordings)
        if choices.layout not in ("auto", "mixed", "manifest" if is_manifest else "annotations"):
            continue
        try:
            files = read_label_file(path, choices.label, choices.group_column, not named_after, choices.several_labels)
            if is_manifest and all(_lists_absent_pieces(each, recordings) for each in files):
                found.suspects[path] = f"{path} lists pieces of the recordings, and those pieces are not there."
            elif named_after or not all(_is_legend(each, recordings) for each in files):
                (filled if text.strip() else empty).extend((each, named_after) for each in files)
        except OnlyText as table:
            transcripts[path] = table.texts
        except UserError as error:
            if (named_after or is_manifest) and not isinstance(error, NoLabels):
                raise
            if named_after and (texts := transcript_in(path, text)) is not None:
                transcripts[path] = texts
            elif is_manifest and (listed := bare_list(path, recordings)):
                found.lists[path] = listed
            else:
                found.suspects[path] = str(error)
    found.suspects |= repeating(transcripts)
    return filled + empty if filled else []  # beside other label files, an empty one is a recording without events


def _is_legend(file: LabelFile, recordings: Recordings) -> bool:
    """A table of the classes' numbers is no manifest, even where recordings are named 0.wav and 1.wav."""
    return file.numbers_classes and len(file.annotations) < len(recordings.paths)


def _lists_absent_pieces(file: LabelFile, recordings: Recordings) -> bool:
    """As GTZAN's features_3_sec.csv does, which has blues.00000.7.wav for a piece of blues.00000.wav."""
    names = (loose(each.recording) for each in file.annotations)
    return bool(file.annotations) and all(
        name not in recordings.by_name and _PIECE.sub("", name) in recordings.by_name for name in names
    )


def _text_of(path: Path) -> str:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return read_opening(path)
    return "\n".join("\t".join(cells) for rows in read_sheets(path, most_rows=1000).values() for _, cells in rows)


def _may_hold_labels(path: Path, text: str, recordings: Recordings, known_words: frozenset[str]) -> bool:
    if has_times(text) or _names_recordings(path, text, recordings):
        return True
    # A labels.txt that just lists the class folders says nothing new.
    return bool(_LABELS_IN_NAME.search(path.stem)) and any(w.isalpha() and w not in known_words for w in words(text))


def _names_recordings(path: Path, text: str, recordings: Recordings) -> bool:
    """Whether it names recordings. Notes may name a few: in a text file most lines must."""
    lines = [line for line in text.split("\n") if line.strip()][:1000]
    by_suffix = sum(bool(_FILE_NAME.search(line)) for line in lines)
    by_stem = [
        names
        for line in lines
        if (names := recordings.by_name.keys() & map(loose, re.split(r"""[\t,;|:"'/\\]""", line)))
    ]
    if path.suffix.lower() == ".txt":
        return 2 * max(by_suffix, len(by_stem)) >= len(lines) > 0
    return by_suffix > 0 or len(set().union(*by_stem)) > 1

"""Files that describe recordings and hold no labels: transcripts, and a download's details."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from asc.data.labels.columns import names_labels
from asc.data.labels.reading import has_times
from asc.data.words import words

_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")


def is_description(text: str) -> bool:
    """Whether it is Whisper's JSON, or Freesound's, whose tags are an uploader's keywords and no classes."""
    try:
        keys = set(json.loads(text).keys())
    except (ValueError, AttributeError, RecursionError):
        return False
    if keys == {"text", "segments", "language"}:
        return True
    keywords = {"tags", "category"} if "username" in keys else {"tags"}
    return bool(keys & {"license", "username", "uploader"}) and not any(map(names_labels, keys - keywords))


def transcript_in(path: Path, text: str) -> list[str] | None:
    """The texts of subtitles, or the one text of a plain transcript. None for any other file."""
    if path.suffix.lower() in (".srt", ".vtt"):
        return [cue.partition("\n")[2].strip() for cue in re.findall(r"-->.*(?:\n.+)*", text)]
    return [text.strip()] if path.suffix.lower() in (".txt", ".lab") and _is_prose(text) else None


def _is_prose(text: str) -> bool:
    """No short line holds two numbers, as one with an onset and an offset would."""
    short = (line for line in text.split("\n") if sum(map(str.isalpha, words(line))) <= 5)
    return not has_times(text) and all(len(_NUMBER.findall(line)) < 2 for line in short)


def repeating(transcripts: Mapping[Path, Sequence[str]]) -> dict[Path, str]:
    """The files whose texts repeat as labels do, each with a message. A text that is its folder's name is harmless."""
    by_format: dict[str, list[str]] = defaultdict(list)  # Whisper writes each text in several
    for path, texts in transcripts.items():
        by_format[path.suffix] += texts
    repeats = {suffix for suffix, texts in by_format.items() if 2 * len(set(texts)) <= len(texts)}
    return {
        path: f"{path} holds {text[:40]!r}, and such texts repeat as labels do. List labels in a manifest, "
        "or name their column with data.label."
        for path, texts in transcripts.items()
        for text in texts
        if path.suffix in repeats and words(text.casefold()) != words(path.parent.name.casefold())
    }

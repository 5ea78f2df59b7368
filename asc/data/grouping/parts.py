"""Clips whose names show them to be parts of one recording, such as rec01_000.wav and rec01_001.wav."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from asc.data.words import GENERIC, side_named, stem, words

_SEP = r"[ _.#@-]"
_NUMBER = r"\d+(?:\.\d+)?(?:m?s|sec)?"
_PART = r"(?:part|pt|seg|segment|chunk|clip|slice|split|cut|piece|window|win|frame|aug|copy|ch|channel)"
_REMARKS = rf"(?:{_SEP}+(?:[^\W\d_]{{2,}}|\d+k(?:hz)?))*"  # such as the label, or "16k mono"
_COUNTER = re.compile(rf"(.+?)(?:(?:{_SEP}+|(?<=\d)){_PART}{_SEP}*|{_SEP}+\(?|\(){_NUMBER}\)?{_REMARKS}")
_RANGE = re.compile(rf"(.+?){_SEP}+(\d+(?:\.\d+)?)m?s?(?:{_SEP}+|_to_)(\d+(?:\.\d+)?)m?s?{_REMARKS}")
_LETTER = re.compile(rf"(.*\d)(?:{_SEP}[a-z]|[a-h])")
_LEADING = re.compile(rf"\d+{_SEP}+(.*[^\W\d_].*)")
_SCORE = re.compile(r"^[01]\.\d{3}_\d+_(?=.)")  # BirdNET starts a segment's name with its confidence and rank
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(-?)[01]\d\1[0-3]\d(?:[ _t-][0-2]\d([-._]?)[0-5]\d(?:\2[0-5]\d)?)?(?!\d)")
_SPEECH_COMMANDS = re.compile(r"([0-9a-f]{8})_nohash_\d+")
_COUNTING_WORDS = GENERIC | {
    *("img", "zoom", "aud", "vid", "new", "voice", "memo", "example", "track", "take"),
    *("segment", "seg", "chunk", "part", "slice", "copy"),
}


def parts_of_recordings(labels: Mapping[str, str], every: bool = False) -> dict[str, str]:
    """For each file that is a part of a recording, that recording's name. `labels` gives each file's class.

    A shared start of names counts where it has a number of its own (rec01), or where a class has several
    (monday, tuesday). dog_001 to dog_050 are only numbered files. With `every`, any shared start counts.
    """
    stems = {name: _SCORE.sub("", stem(posixpath.basename(name)).casefold()) for name in labels}
    stems = {name: _DATE.sub(_date_as_one_word, own) for name, own in stems.items()}
    taken = set(stems.values())
    starts = {name: list(_possible_starts(own, taken)) for name, own in stems.items()}
    shared = Counter(start for own in starts.values() for start in set(own))
    by_start: dict[str, list[str]] = defaultdict(list)
    for name, own in starts.items():
        if start := next(
            (start for start in own if shared[start] > 1 and (every or _specific_words(start, labels[name]))), None
        ):
            by_start[start].append(name)
    by_start = {start: names for start, names in by_start.items() if len({stems[name] for name in names}) > 1}
    if not every:
        by_start = _likely_recordings(by_start, labels)
    found: dict[str, str] = {}
    for start, names in by_start.items():
        # Where a whole name recurs, each folder does its own numbering.
        folders = {name: posixpath.dirname(name) for name in names}
        recurs = len({(folders[name], stems[name]) for name in names}) > len({stems[name] for name in names})
        found |= {name: f"{folders[name]}/{start}" if recurs else start for name in names}
    return found


def speakers_in_names(labels: Mapping[str, str], parts: Mapping[str, str]) -> dict[str, str]:
    """For each file whose name gives a speaker or a place that several classes have, that name.

    It is what tells the recordings of a class apart: jackson, in 0_jackson_1 beside 0_theo_1. A number alone does not
    count, since each class may number its own recordings. `parts` is the result of `parts_of_recordings`.
    """
    pieces = {start: re.split(_SEP, posixpath.basename(start)) for start in set(parts.values())}
    in_all: dict[str, set[str]] = {}  # the pieces that all the recordings of a class have
    for name, start in parts.items():
        in_all.setdefault(labels[name], set(pieces[start])).intersection_update(pieces[start])
    speakers = {}
    for name, label in labels.items():
        if match := _SPEECH_COMMANDS.fullmatch(stem(posixpath.basename(name))):
            speakers[name] = match[1]
        elif name in parts:
            rest = "_".join(piece for piece in pieces[parts[name]] if piece not in in_all[label])
            if len(rest) > 2 and any(map(str.isalpha, _specific_words(rest, label))):
                speakers[name] = rest
    n_classes = Counter(speaker for speaker, _ in {(speakers[name], labels[name]) for name in speakers})
    return {name: speaker for name, speaker in speakers.items() if n_classes[speaker] > 1}


def _date_as_one_word(date: re.Match[str]) -> str:
    """So that a recorder's time of day is not taken for the number of a part."""
    return "t" + re.sub(r"\D", "", date[0])


def _possible_starts(name: str, taken: set[str]) -> Iterator[str]:
    """The starts of a name that may be the name of the whole recording, the likeliest first."""
    # As in "x - copy" or x_pitch2, beside x itself.
    yield from (name[: mark.start()] for mark in re.finditer(r"[ _.(-]", name) if name[: mark.start()] in taken)
    if letter := _LETTER.fullmatch(name):
        yield letter[1]
    elif counter := _COUNTER.fullmatch(name):
        yield counter[1]
        if letter := _LETTER.fullmatch(counter[1]):
            yield letter[1]
        if (times := _RANGE.fullmatch(name)) and float(times[2]) < float(times[3]):
            yield times[1]
    if leading := _LEADING.fullmatch(name):
        yield leading[1]
    yield name


@lru_cache(maxsize=4096)
def _specific_words(start: str, label: str) -> list[str]:
    """Its words, without the class, the side of the split, and general words such as "clip"."""
    own = [*words(label.casefold()), re.sub(r"[\W_]", "", label.casefold())]

    def is_class(word: str) -> bool:  # dog stands for dogs too
        return word in own or (word.isalpha() and len(word) > 2 and any(each.startswith(word) for each in own))

    return [word for word in words(start) if not (is_class(word) or word in _COUNTING_WORDS or side_named(word))]


def _likely_recordings(by_start: Mapping[str, list[str]], labels: Mapping[str, str]) -> dict[str, list[str]]:
    classes = {start: Counter(labels[name] for name in names) for start, names in by_start.items()}
    in_class = Counter(label for own in classes.values() for label in own)
    # A start may name the whole dataset: exp2024, alone or in exp2024_cat and exp2024_dog.
    shared = {tuple(_specific_words(start, next(iter(own)))) for start, own in classes.items()}
    is_all_one = len(shared) == 1 and set(in_class.values()) == {1} and sum(map(len, by_start.values())) == len(labels)
    if is_all_one and (len(by_start) == 1 or any(map(str.isalpha, shared.pop()))):
        return {}

    def is_likely(start: str) -> bool:
        own = classes[start]
        has_number = any(word.isdigit() for word in _specific_words(start, next(iter(own))))
        return (has_number and not (start.isdigit() and len(start) < 3)) or any(in_class[label] > 1 for label in own)

    return {start: names for start, names in by_start.items() if is_likely(start)}

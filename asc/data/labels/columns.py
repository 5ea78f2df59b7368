"""What a table's columns mean, from the names that people and programs give them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from asc.data.labels.annotation import NoLabels, OnlyText, choose_label, label_choices
from asc.data.labels.tables import Table
from asc.data.words import side_named, words
from asc.errors import UserError

TAGS = ("device", "city")
# The spellings of each meaning, without spaces. Of several that name the recording, the first is taken.
_PATHS = (
    *("path", "beginpath", "filepath", "audiofilepath", "audiopath", "wavpath", "relativepath", "filename"),
    *("audiofilename", "beginfile", "file", "audiofile", "soundfile", "soundfiles", "wavfile", "fname"),
    *("slicefilename", "audio", "wav", "recording", "clip"),
)
_IDS = ("recordingid", "fileid", "clipid", "audioid", "itemid", "id", "name")
_LABELS = re.compile(
    r"(event|scene|sound|primary|class|species|call)?(labels?|class(es|name|id)?|category|annotations?|tags?|target)"
    r"|species(code|name|id)?|(common|scientific)name|event|scene|(call|sound)type"
)
_FOLDS = ("fold", "folds", "kfold", "cvfold", "foldid")
_GROUPS = ("group", "groups", "groupid")
_TIMES = {
    **dict.fromkeys(("onset", "start", "begin", "beginning", "from", "xmin", "tmin"), "onset"),
    **dict.fromkeys(("offset", "end", "stop", "to", "xmax", "tmax"), "offset"),
    **dict.fromkeys(("duration", "dur", "length", "delta"), "duration"),
}
_TIME = re.compile(
    rf"(?:event|segment|seg|clip|call|time|t)?({'|'.join(_TIMES)})s??(?:time|timestamp|at)?(?:in)?"
    r"(?:s|sec|secs|seconds|(ms|msec|millis|milliseconds))?"
)
_START_IN_ANOTHER_UNIT = re.compile(r"(onset|start|begin)(samp|frame|idx|index|pos|min).*")
_TEXTS = re.compile(r"(raw|normali[sz]ed)?(text|transcript|transcription|sentence|caption)s?")
_ORIGINS = re.compile(
    r"(speaker|spk|subject|participant|patient|person|user|client|actor|artist|singer|individual|session|recording"
    r"|source|site|location)(id|name|no|number|file)?"
)
_SPLIT_FLAGS = ("istest", "istrain", "istraining")
_VALIDATION_FLAGS = ("isvalid", "isval", "isvalidation")  # fastai's split, or a mark of quality
_MOMENTS = ("timestamp", "timestamps", "time", "times", "timesec", "timestampms", "timems", "position", "t")
# Seconds, or a clock in its first hour. A date, a Unix time and most times of day do not match.
_TIME_IN_A_FILE = re.compile(r"\d{1,7}([.,]\d+)?|0?0:\d\d:\d\d([.,]\d+)?|\d+:\d\d[.,]\d+")
_NO_TIME = frozenset({"date", "day", "year", "freq", "frequency", "hz", "khz", "file", "path", "utc"})


@lru_cache(maxsize=4096)  # thousands of label files have one header
def plain(cell: str) -> str:
    return "".join(words(cell))


def names_labels(cell: str) -> bool:
    return bool(_LABELS.fullmatch(plain(cell)))


def header_score(cells: Sequence[str]) -> int:
    """0 unless the cells name the recording or the times. The more of these and a label they name, the higher."""
    names = set(map(plain, cells))
    times = {_TIMES[match[1]] for match in map(_TIME.fullmatch, names) if match}
    located = 2 * (not names.isdisjoint((*_PATHS, *_IDS))) + (len(times) > 1)
    return located and located + 2 * any(map(_LABELS.fullmatch, names))


class Columns:
    """The index of the column for each meaning, or None. Ambiguous columns are refused."""

    def __init__(self, table: Table, labels: Sequence[str], group: str, names_recordings: bool) -> None:
        """`labels` and `group` are the user's choices. Without `names_recordings`, an id column numbers rows."""
        self.table, self.names = table, list(map(plain, table.header))
        self.taken: set[int] = set()
        self.path = self.take(*_PATHS, *_IDS * names_recordings)
        self.onset, self.offset, self.duration = map(self._time, ("onset", "offset", "duration"))
        self._settle_times()
        self.group = self._chosen_group(group) if group else self.take(*_GROUPS)
        self.fold, self.split = self.take(*_FOLDS), self.take("split")
        self.label = choose_label(table, "column", table.header, labels) if labels else self._label()
        self.taken.add(self.label)
        self.split = self._split_by_values() if self.split is None else self.split
        self.tags = {tag: index for tag in TAGS if (index := self.take(tag)) is not None}
        self._refuse_near_misses()

    @property
    def ignored(self) -> list[str]:
        return [self.table.header[index] or f"column {index + 1}" for index in self._free()]

    @property
    def origins(self) -> dict[str, int]:
        """The unused columns that could be groups, such as speaker_id, by their headers."""
        return {self.table.header[index]: index for index in self._free() if _ORIGINS.fullmatch(self.names[index])}

    def unit(self, index: int | None) -> float:
        """A time column's unit, in seconds."""
        match = None if index is None else _TIME.fullmatch(self.names[index])
        return 0.001 if match and match[2] else 1

    def _free(self) -> list[int]:
        """The columns that hold something and have no meaning yet."""
        rows = self.table.rows
        return [at for at in range(len(self.names)) if at not in self.taken and any(cells[at] for _, cells in rows)]

    def take(self, *spellings: str) -> int | None:
        """The first of these columns that the table has. It then no longer counts as ignored."""
        for name in spellings:
            if self.names.count(name) > 1:
                raise UserError(f"{self.table} has several columns named {name}. Keep one.")
            if name in self.names:
                self.taken.add(index := self.names.index(name))
                return index
        return None

    def _time(self, meaning: str) -> int | None:
        matches = [match for match in map(_TIME.fullmatch, self.names) if match and _TIMES[match[1]] == meaning]
        # asc's own word goes before the others, and seconds before milliseconds.
        rank = {match[0]: (not match[0].startswith(meaning), bool(match[2])) for match in matches}
        best = [name for name in rank if rank[name] == min(rank.values())]
        if len(best) > 1 and meaning != "duration":
            rivals = " and ".join(self.table.header[self.names.index(name)] for name in best)
            raise UserError(f"{self.table}: both {rivals} could be the {meaning}. Name the right one {meaning}.")
        return self.take(*best)

    def _settle_times(self) -> None:
        def is_own_word(index: int | None, word: str) -> bool:
            return index is not None and self.names[index].startswith(word)

        if self.onset is None and self.duration is not None and is_own_word(self.offset, "offset"):
            self.onset, self.offset = self.offset, None  # as in NeMo's manifests, where the offset is the start
        elif self.onset is not None and self.offset is self.duration is None and not is_own_word(self.onset, "onset"):
            self._refuse(self.onset, "onset")  # a start without an end may be the time of day
        if self.duration is not None and (self.onset is None or self.offset is not None):
            self.taken.discard(self.duration)
            self.duration = None

    def _chosen_group(self, group: str) -> int:
        if (index := self.take(plain(group))) is None:
            raise UserError(
                f"{self.table} has no column named {group}. Set data.groups to files, folders, names, "
                f"or one of its columns: {', '.join(filter(None, self.table.header))}."
            )
        return index

    def _label(self) -> int:
        free = self._free()
        if (own := self.take("label")) is not None:
            return own
        named = [index for index, name in enumerate(self.names) if _LABELS.fullmatch(name)]
        likely = [index for index in named if index in free] or named[:1]
        likely = [index for index in likely if not self._numbers_another(index, likely)]
        if len(likely) == 1:
            return likely[0]
        choices = label_choices("column", (self.table.header[index] for index in likely or free))
        if likely:
            raise UserError(f"{self.table} has several columns that may hold the labels. {choices}")
        message = f"{self.table} has no column named label, class or species. {choices}"
        others = [self.names[index] for index in free if not _TIME.fullmatch(self.names[index])]
        if any(map(_TEXTS.fullmatch, self.names)) and all(map(_TEXTS.fullmatch, others)):
            raise OnlyText(message, self.table.column(self.take("text")) if others == ["text"] else [])
        raise NoLabels(message)

    def _numbers_another(self, index: int, others: Sequence[int]) -> bool:
        """Whether a column just numbers the classes that another one names."""
        numbers = self.table.column(index)
        return all(map(str.isdigit, numbers)) and any(
            not all(map(str.isdigit, names))
            and len({*zip(numbers, names, strict=True)}) == len({*numbers}) == len({*names})
            for names in map(self.table.column, others)
        )

    def _split_by_values(self) -> int | None:
        """A column of train and test is the split, whatever its name."""
        found = []
        for index in self._free():
            values = set(self.table.column(index))
            if len(values) < 20 and len(set(map(side_named, values)) - {None}) > 1:
                found.append(index)
        if len(found) > 1:
            rivals = " and ".join(self.table.header[index] for index in found)
            raise UserError(f"{self.table}: both {rivals} could be the split. Name the right one split.")
        self.taken.update(found)
        return found[0] if found else None

    def _refuse_near_misses(self) -> None:
        """Ignoring "group no" or "start (samples)" as an unknown column would leak or mislabel in silence."""
        absent = [name for name in ("fold", "split", "group", "onset", "offset") if getattr(self, name) is None]
        absent += [tag for tag in TAGS if tag not in self.tags]
        for index in self._free():
            own = words(self.table.header[index])
            meant = get_close_matches(own[0], absent, n=1, cutoff=0.85) if own else []
            if self.onset is None and self._may_be_onset(index, own):
                meant = ["onset"]
            elif self.split is self.fold is None and self._may_be_split(index):
                meant = ["split"]
            elif self.onset is not None and self.offset is None and self.duration is None:
                meant = ["offset"] if {"offset", "end", "stop", "duration"} & {*own} else meant
            if meant and _NO_TIME.isdisjoint(own):
                self._refuse(index, meant[0])

    def _may_be_split(self, index: int) -> bool:
        name = self.names[index]
        return name in _SPLIT_FLAGS or (name in _VALIDATION_FLAGS and len(set(self.table.column(index))) > 1)

    def _may_be_onset(self, index: int, own: Sequence[str]) -> bool:
        name = self.names[index]
        if name in _MOMENTS and any(map(_TIME.fullmatch, self.names)):  # beside a duration or an end
            return any(_TIME_IN_A_FILE.fullmatch(cell) and cell.strip("0:.,") for cell in self.table.column(index))
        if name in ("t0", "t1"):
            return sum(each in self.names for each in ("t0", "t1", "t2", "t3")) == 2
        return bool({"onset", "start", "begin"} & {*own} or _START_IN_ANOTHER_UNIT.fullmatch(name))

    def _refuse(self, index: int, meaning: str) -> None:
        unit = ", with seconds from the recording's start" * (meaning in ("onset", "offset"))
        unit += ", with train or test in each row" * (meaning == "split")
        raise UserError(
            f"{self.table}: the column {self.table.header[index]!r} looks like {meaning!r}. Rename it to that{unit}, "
            "or to something unlike it to have it ignored."
        )

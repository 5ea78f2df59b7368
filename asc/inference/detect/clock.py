"""When a recording started, as field recorders write it into a file's name or header."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

MOST_BYTES, MOST_CHUNKS = 1 << 16, 64
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"[-_ T$]{0,3}(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?!\d)(Z|(?!-0000)[+-][01]\d(?:00|30|45)(?!\d))?"
)
_SOUNDTRAP = re.compile(r"\d+\.(\d{12})")  # the serial number, then the time with a short year
_AUDIOMOTH = re.compile(
    rb"Recorded at (\d\d:\d\d:\d\d)(?:\.\d+)? (\d\d/\d\d/\d{4}) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)"
)
_GUANO = re.compile(rb"^Timestamp: *([^\r\n\0]+)", re.MULTILINE)
_BROADCAST_TIME = slice(320, 338)  # in a Broadcast WAV's bext chunk


def start_of(path: Path) -> datetime | None:
    """The name decides, as a file that was cut up may keep its old header. A header that agrees adds its time zone."""
    named, stated = _from_name(path.stem), next(_from_header(path), None)
    agrees = named and stated and not named.tzinfo and stated.replace(tzinfo=None, microsecond=0) == named
    return stated if agrees else named or stated


def clock_text(start: datetime | None, seconds: float) -> str:
    return (start + timedelta(seconds=seconds)).isoformat(timespec="milliseconds") if start else ""


def _from_name(name: str) -> datetime | None:
    with suppress(ValueError):  # digits that are no time
        if match := _SOUNDTRAP.fullmatch(name):
            return datetime.strptime(match[1], "%y%m%d%H%M%S")
    for match in _IN_NAME.finditer(name):
        with suppress(ValueError):
            return datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*match.groups("")))
    return None


def _from_header(path: Path) -> Iterator[datetime]:
    chunks: dict[bytes, bytes] = {}
    with suppress(OSError):  # reading its sound will name it
        chunks = dict(_chunks(path))
    with suppress(ValueError):
        if match := _GUANO.search(chunks.get(b"guan", b"")):
            yield datetime.fromisoformat(match[1].decode().strip())
    with suppress(ValueError):
        if match := _AUDIOMOTH.search(b"".join(chunks.values())):
            zone = timedelta(hours=int(match[4] or 0), minutes=int(match[5] or 0)) * (-1 if match[3] == b"-" else 1)
            time = datetime.strptime((match[2] + match[1]).decode(), "%d/%m/%Y%H:%M:%S")
            yield time.replace(tzinfo=timezone(zone))
    written = chunks.get(b"bext", b"")[_BROADCAST_TIME].decode("latin-1")
    if (time_of_day := _from_name(re.sub(r"\D", "", written))) and time_of_day.year > 1970:  # an unset clock
        yield time_of_day


def _chunks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """The start of each chunk of a WAV file but its sound, or of any other file."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        if file.read(12)[8:] != b"WAVE":
            yield b"", file.read(MOST_BYTES)
            return
        for _ in range(MOST_CHUNKS):
            if len(head := file.read(8)) < 8:
                return
            size, start = int.from_bytes(head[4:], "little"), file.tell()
            if head[:4] != b"data":
                yield head[:4], file.read(min(size, MOST_BYTES))
            file.seek(start + size + size % 2)

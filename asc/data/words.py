"""The words in a name, and those among them that tell nothing about a recording."""

import posixpath
import re

_WORD = re.compile(r"\d+|[^\W\d_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
GENERIC = frozenset(
    {
        *("audio", "audios", "sound", "sounds", "recording", "recordings", "rec", "clip", "clips", "wavs"),
        *("sample", "samples", "file", "files", "data", "dataset"),
        *("wav", "flac", "ogg", "opus", "aiff"),
    }
)


def words(name: str) -> list[str]:
    """In lower case, with numbers apart: "BeginTime (s)" gives begin, time and s."""
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).casefold())


def stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def is_generic(name: str) -> bool:
    """Whether a folder's name, such as "audio files", says only that it holds recordings."""
    own = words(name.casefold().replace("mp3", "wav"))
    return bool(own) and GENERIC.issuperset(own)

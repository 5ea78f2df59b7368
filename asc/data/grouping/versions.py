"""Files whose names show them to be versions of one sound, such as x.wav, aug_x.wav and mp3/x.mp3."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from asc.data.words import is_generic, stem

_SEP = r"[ _.()-]"
_VERSION = (
    r"(?:orig|originals?|raw|clean(?:ed)?|nois(?:e|y|ed)|denoised|aug\d*|augment(?:ed|ations?)?|reverb|copy(?: of)?"
    r"|(?:pitch|speed|tempo|gain|volume)(?:[ _-]?(?:up|down|shift(?:ed)?))?|pitched"
    r"|(?:time[ _-]?)?(?:shift|stretch)(?:ed)?|trimmed|normali[sz]ed|(?:pre)?processed|filtered|resampled|converted"
    r"|edited|mono|stereo|left|right|(?:8|16|22|32|44|48)k(?:hz)?)"
)
_WORD = re.compile(rf"(?<![^\W_]){_VERSION}(?![^\W_])")
# Only after the file's own number is a further number an amount or a track: x7_pitch-2, x7_tr1.
_ENDING = re.compile(rf"(?<=\d)(?:{_SEP}+(?:{_VERSION}|tr|lr|mic)(?:[ _=]?[+-]?\d+(?:\.\d+)?(?:db|x)?)?)+\)?$")


def versions_of_sounds(labels: Mapping[str, str]) -> dict[str, str]:
    """For each file that has other versions in its class, a name that they share. `labels` gives each file's class."""
    alike = defaultdict(list)
    for name, label in labels.items():
        folder, file = posixpath.split(name)
        alike[label, _base_folder(folder), _base_name(stem(file))].append(name)
    found: dict[str, str] = {}
    for (*_, base), names in alike.items():
        if base and len(set(map(stem, names))) > 1:
            first = min(names, key=lambda name: (len(name), name))
            found |= dict.fromkeys(names, posixpath.join(posixpath.dirname(first), f"{base}.wav"))
    return found


def names_a_version(folder: str) -> bool:
    """Whether a folder's name, such as augmented or noisy_audio, says only what was done to its files."""
    rest = _base_name(folder)
    return not rest or is_generic(rest)


@lru_cache(maxsize=4096)
def _base_folder(path: str) -> tuple[str, ...]:
    return tuple(folder for folder in path.split("/") if not names_a_version(folder))


def _base_name(name: str) -> str:
    base = _WORD.sub("", _ENDING.sub("", name.casefold()))
    return re.sub(r"([ _-])[ _-]+", r"\1", base.replace("()", "")).strip(" _.-")

"""Where the published datasets come from. The facts are in releases.json."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Archive:
    url: str
    bytes: int
    md5: str | None  # None where the publisher rebuilds the archive: its size is then a guide

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[-1]


@dataclass(frozen=True)
class Release:
    folder: str  # the publisher's name for it
    licence: str
    archives: Sequence[Archive]
    contents: Mapping[str, str] = field(default_factory=dict)  # MD5 of unpacked files, for an archive without one


def read_releases() -> dict[str, Release]:
    releases = {}
    for name, facts in json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8")).items():
        archives = [Archive(facts["url"] + ending, *rest) for ending, rest in facts["archives"].items()]
        releases[name] = Release(facts["folder"], facts["licence"], archives, facts.get("contents", {}))
    return releases

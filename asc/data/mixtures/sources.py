"""The sources of mixtures, as recordings whose label is their kind: speech, music or background."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os.path import commonpath
from pathlib import Path

import numpy as np

from asc.audio import open_audio
from asc.data.clips import Clip, recording_of
from asc.data.generated import generated, in_threads, write_wav
from asc.data.grouping.groups import merge
from asc.data.labels.reading import read_label_file
from asc.data.labels.text_files import read_lines
from asc.data.mixtures.mixing import KINDS, RATE
from asc.data.paths import check_present, find_recordings, locate, visible_entries
from asc.data.recording import Recording
from asc.data.sounds import Survey
from asc.data.synthetic.synthesis import Synthesiser
from asc.errors import UserError, listing
from asc.iterables import index_by

MANIFEST = "manifest.csv"
KIND_NAMES = {**{kind: kind for kind in KINDS}, "noise": "background"}
SYNTHETIC_VERSION = 1  # raise it when the audio changes
SYNTHETIC_GROUPS = 30  # of each kind
SYNTHETIC_SECONDS = 12
_MUSAN_NAME = re.compile(r"([^/]+)/(?:speech|music|noise)-\1-\d{4}\.\w+")


def read_sources(root: Path) -> list[Recording]:
    """Read a manifest, a folder with manifest.csv, or a folder with a subfolder for each kind."""
    if not root.exists():
        raise UserError(f"data.root={root} does not exist. Give a folder of sources or their manifest.")
    manifest = root if root.is_file() else root / MANIFEST
    sources = _listed(manifest) if manifest.is_file() else list(_in_folders(root))
    if missing := [kind for kind in KINDS if not any(item.label == kind for item in sources)]:
        raise UserError(
            f"{root} has no {' and no '.join(missing)} recordings. Mixtures need folders named speech, music and "
            f"background (or noise), or a {MANIFEST} with the columns path, kind and group. "
            "To train on recordings that are labelled already, leave out data=mixtures."
        )
    # Groups that share a file, or a copy of one, become one group.
    by_file = index_by(sources, lambda each: each.path)
    same_sound = [*Survey(by_file, None).copies(), *([path] for path in by_file)]
    merged = merge({each.group for path in paths for each in by_file[path]} for paths in same_sound)
    return [replace(each, group=merged.get(each.group, each.group)) for each in sources]


def check_readable(sources: Sequence[Recording]) -> None:
    """Decode every source, and name all that are faulty."""

    def fault(source: Recording) -> str:
        try:
            deque(open_audio(source.path, source.onset, source.offset).blocks, maxlen=0)
        except UserError as error:
            return str(error)
        return ""

    if faults := sorted(set(in_threads(fault, sources)) - {""}):
        raise UserError(f"These sources cannot be used. Repair or remove them:{listing(faults)}")


def synthetic_sources(parent: Path) -> list[Recording]:
    def write(folder: Path) -> None:
        synthesiser = Synthesiser(RATE, np.random.default_rng(0))
        for kind, sound in zip(KINDS, (synthesiser.voice, synthesiser.music, synthesiser.background), strict=True):
            for number in range(SYNTHETIC_GROUPS):
                samples = sound(SYNTHETIC_SECONDS)
                write_wav(folder / kind / f"synthetic{number:02}.wav", samples / np.abs(samples).max(), RATE)

    return read_sources(generated(parent / f"synthetic-sources-{SYNTHETIC_VERSION}", write))


def _listed(manifest: Path) -> list[Recording]:
    sources: dict[tuple[str, str], Recording] = {}
    for sheet in read_label_file(manifest, ["kind"]):
        if not sheet.is_manifest:
            raise UserError(f"{manifest} names no recordings. Give it the columns path, kind and group.")
        for each in sheet.annotations:
            place = f"{manifest}, line {each.line}"
            if not (kind := KIND_NAMES.get(each.label.casefold())):
                raise UserError(f"{place}: the kind is {each.label!r}. Write one of: {', '.join(KIND_NAMES)}.")
            name, path = locate(manifest.absolute().parent, each.recording)
            source = recording_of(Clip(name, path, each._replace(label=kind, tags={})), each.group or name)
            if sources.setdefault((source.id, source.group), source).label != kind:
                raise UserError(f"{place}: {source.id} is listed as another kind too. Keep one of the rows.")
    check_present((source.path for source in sources.values()), manifest)
    return list(sources.values())


def _in_folders(root: Path) -> Iterator[Recording]:
    for folder in sorted(map(Path, visible_entries(root))):
        if folder.is_dir() and (kind := KIND_NAMES.get(folder.name.casefold())):
            files = find_recordings(folder)
            artists = _artists({path.parent for path in files.values()}) if kind == "music" else {}
            # Folders that hold all of a kind, such as speech/LibriSpeech/dev-clean, group nothing.
            depth = len(Path(commonpath([Path(name).parent for name in files] or [Path()])).parts)
            for name, path in files.items():
                parts = name.split("/")[depth:]
                # MUSAN's subfolders are collections, not speakers: speech/librivox/speech-librivox-0000.wav.
                stands_alone = len(parts) == 1 or _MUSAN_NAME.fullmatch(name)
                group = artists.get(path.stem, f"{folder.name}/{name}" if stands_alone else parts[0])
                yield Recording(f"{folder.name}/{name}", path, kind, group)


def _artists(folders: set[Path]) -> dict[str, str]:
    """From MUSAN's ANNOTATIONS, whose lines hold a file's name, its genres, whether it has vocals, and its artist."""
    lists = sorted(path for folder in folders if (path := folder / "ANNOTATIONS").is_file())
    rows = (line.split() for path in lists for line in read_lines(path))
    return {row[0]: row[3] for row in rows if len(row) > 3}

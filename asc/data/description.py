"""A few lines that say how a dataset was understood."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from asc.data.clips import counted, some
from asc.data.recording import Dataset, Recording
from asc.data.sounds import FileFacts, Survey
from asc.text import printable

MOST_CLASSES_SHOWN = 50


def describe(dataset: Dataset, name: str, cache_dir: Path, frame_seconds: float | None) -> str:
    understood = dataset.understood
    sounds = Survey((each.path for each in dataset.recordings), cache_dir).sounds
    n_groups = len({each.group for each in dataset.recordings})
    groups = [f"{n_groups:,}"]
    if understood.groups:
        groups.append(f"A group is {'; or '.join(understood.groups)}")
    lines = [
        ("Data", ": ".join(filter(None, [name + " (synthetic)" * dataset.synthetic, "; ".join(understood.layout)]))),
        ("Classes", _classes(dataset, sounds, frame_seconds)),
        ("Groups", ". ".join([*groups, *understood.leaks])),
        ("Folds", ", ".join([str(len(dataset.folds)), *understood.folds]) if dataset.folds else "none"),
        ("Rates", _rates(sounds)),
        *(("Left out", text) for text in understood.left_out),
        *(("Ignored", text) for text in understood.ignored),
    ]
    return "\n".join(f"{title:<10}{printable(text)}" for title, text in lines if text)


def _classes(dataset: Dataset, sounds: Mapping[Path, FileFacts], frame_seconds: float | None) -> str:
    def seconds(recording: Recording) -> float:
        sound = sounds[recording.path]
        whole = sound.frames * (frame_seconds or 0) if sound.frames else sound.seconds or 0
        return max(0, (recording.offset or whole) - recording.onset)

    def amount(label: str | None) -> str:
        minutes = sum(by_label[label]) / 60
        noun = "event" if label in timed else "clip"
        return f"{counted(len(by_label[label]), noun)}, {minutes:,.{2 if minutes < 1 else 1}f} min"

    by_label: dict[str | None, list[float]] = defaultdict(list)  # the seconds of each clip or event
    timed: set[str | None] = set()
    for each in dataset.recordings:
        for onset, offset, label in each.stretches or [(0, math.inf, each.label)]:
            by_label[label].append(offset - onset if offset < math.inf else seconds(each))
            timed.update([label] * (offset < math.inf))
    shown = sorted(filter(None, by_label))
    if len(shown) > MOST_CLASSES_SHOWN:  # a mistyped label is usually a small class
        shown.sort(key=lambda label: len(by_label[label]))
    classes = some((f"{label} ({amount(label)})" for label in shown), MOST_CLASSES_SHOWN)
    phrases = [f"{len(shown):,}: {classes}"] if shown else []
    phrases += [f"{name} ({amount(key)})" for key, name in (("", "no class"), (None, "no label")) if key in by_label]
    return "; ".join(phrases)


def _rates(sounds: Mapping[Path, FileFacts]) -> str:
    kinds = Counter(
        f"{each.rate:.0f} Hz" if each.rate else "spectrograms" if each.frames else "unreadable"
        for each in sounds.values()
    )
    return some(f"{kind} ({counted(count, 'file')})" for kind, count in kinds.most_common())

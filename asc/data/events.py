"""From clips to recordings with any number of labels, for tagging and for detection."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asc.data.choices import Choices
from asc.data.classes import check_names, split_lists
from asc.data.clips import Clip, recording_of
from asc.data.labels.annotation import Stretch, join_overlaps
from asc.data.recording import Recording, Understood
from asc.data.sounds import FileFacts
from asc.data.words import is_background
from asc.errors import UserError, listing
from asc.iterables import index_by

LATEST_END = 1.0  # seconds after its recording's end: an event that ends later has the wrong unit or the wrong file


def is_eventless(clip: Clip) -> bool:
    """Whether it lies in `background/`, or a label file lists its whole recording without a label."""
    return clip.is_background or (clip.annotation.stretch == (0, math.inf, "") and not clip.from_folder)


def with_single_labels(clips: Sequence[Clip], source: str, choices: Choices, understood: Understood) -> list[Clip]:
    """A clip for each label of a list. Those of a `background/` folder become recordings without events."""
    is_timed = any(clip.annotation.offset < math.inf for clip in clips)  # then "Wren, Carolina" is likelier a name
    parts = split_lists({clip.annotation.label for clip in clips}, spaced=not is_timed)
    single = []
    for clip in clips:
        if clip.from_folder and is_background(clip.annotation.label):
            single.append(clip._replace(annotation=clip.annotation._replace(label=""), is_background=True))
        else:
            labels = parts[clip.annotation.label] or [""]
            single += (clip._replace(annotation=clip.annotation._replace(label=label)) for label in labels)
    check_names({clip.annotation.label for clip in single} - {""}, source)
    if any(clip.is_background for clip in single):
        understood.layout.append("background/ holds sound of no class")
    elif choices.task == "detect" and all(clip.from_folder for clip in single):
        understood.layout.append("no background/ folder, so expect false alarms on sounds of no class")
    return single


def recordings_with_events(
    clips: Sequence[Clip], groups: Sequence[str], sounds: Mapping[Path, FileFacts], task: str, source: str
) -> list[Recording]:
    """Each clip's recording. To a detector that is the whole file, and to a tagger the clip's own stretch."""
    tested = [clip for clip in clips if clip.annotation.side == "test"]
    is_unlabelled = task == "tag" and not any(
        clip.annotation.label or clip.is_background for clip in tested
    )  # an evaluation set
    has_background = any(clip.is_background for clip in clips)
    found: dict[int, Recording] = {}
    late = []
    for numbers in index_by(range(len(clips)), lambda number: clips[number].path).values():
        own, group = [clips[number] for number in numbers], groups[numbers[0]]
        events = [each.stretch for each in join_overlaps(clip.annotation for clip in own if clip.annotation.label)]
        if task == "tag":
            for number, labels in zip(numbers, _labels_of_stretches(own), strict=True):
                recording = _with_events(recording_of(clips[number], group), [(0.0, math.inf, each) for each in labels])
                lacks = is_unlabelled and clips[number].annotation.side == "test"
                found[number] = replace(recording, label=None) if lacks else recording
            continue
        seconds = sounds[own[0].path].seconds or math.inf
        last = max((onset if offset == math.inf else offset for onset, offset, _ in events), default=0)
        late += [f"{own[0].name} lasts {seconds:g} s, and has a label at {last:g} s"] * (last > seconds + LATEST_END)
        whole = Recording(own[0].name, own[0].path, "", group, tags=dict(own[0].annotation.tags))
        # An event that has a start and no end lasts to the end of its recording.
        timed = [(on, min(off, seconds) if on or off < math.inf else off, label) for on, off, label in events]
        recording = _with_events(whole, [each for each in timed if each[0] < each[1]])
        isolated = has_background and bool(events) and all(clip.from_folder for clip in own)
        found |= dict.fromkeys(numbers, replace(recording, isolated=isolated))
    if late:
        raise UserError(f"{source} has labels after the end of their recording. Give times in seconds:{listing(late)}")
    return [found[number] for number in range(len(clips))]


def _with_events(recording: Recording, events: Sequence[Stretch]) -> Recording:
    return replace(recording, label=", ".join(sorted({label for *_, label in events})), events=tuple(events))


def _labels_of_stretches(clips: Sequence[Clip]) -> list[list[str]]:
    """For the clips of one file: each one's label, and those of the clips that share half of the shorter of the two."""
    stretches = [clip.annotation.stretch for clip in clips]
    labels = [{label} for *_, label in stretches]
    sounding: list[int] = []
    for number in sorted(range(len(clips)), key=stretches.__getitem__):
        onset, offset, label = stretches[number]
        sounding = [other for other in sounding if stretches[other][1] > onset]
        for other in sounding:
            start, stop, its_label = stretches[other]
            if 2 * (min(offset, stop) - onset) >= min(offset - onset, stop - start):
                labels[number].add(its_label)
                labels[other].add(label)
        sounding.append(number)
    return [sorted(own - {""}) for own in labels]

"""From the clips of all sources to a dataset: their classes checked, their groups found, and their folds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asc.data.choices import Choices
from asc.data.classes import check_labels, check_one_label, check_spelling
from asc.data.clips import Clip, counted, recording_of
from asc.data.events import is_eventless, recordings_with_events, with_single_labels
from asc.data.folds import cross_validation, with_folds
from asc.data.grouping.groups import check_apart, group_clips
from asc.data.parts import with_event_folds
from asc.data.recording import Dataset, Recording, Split, Understood
from asc.data.sounds import Survey
from asc.data.words import Side, split_among, words
from asc.errors import UserError, listing


def assemble(
    clips: Sequence[Clip], source: str, choices: Choices, cache_dir: Path | None, understood: Understood
) -> Dataset:
    """`source` names the data in messages. The order of the clips and their repeats change no result."""
    if choices.several_labels:
        clips = with_single_labels(clips, source, choices, understood)
    else:
        check_labels((clip.annotation.label for clip in clips), source)
    check_spelling("groups", (clip.annotation.group for clip in clips if not clip.from_folder), source)
    clips = _without_validation_side(_with_sides_from_paths(clips), source, understood)
    _check_unlabelled([clip for clip in clips if not (choices.several_labels and is_eventless(clip))], source)
    survey = Survey((clip.path for clip in clips), cache_dir)
    copies = survey.copies()
    if not choices.several_labels:
        check_one_label(clips, copies, source)
    groups, understood.groups = group_clips(clips, copies, choices)
    if choices.several_labels:
        listed = recordings_with_events(clips, groups, survey.sounds, choices.task, source)
    else:
        listed = list(map(recording_of, clips, groups))

    side_of = {
        each.id: clip.annotation.side
        for each, clip in zip(listed, clips, strict=True)
        if clip.annotation.side is not None
    }
    by_side = defaultdict(list)
    for each, clip in zip(listed, clips, strict=True):
        side = side_of.get(each.id, "train") if clip.annotation.side is None else clip.annotation.side
        by_side[f"fold {side}" if isinstance(side, int) else side].append(each)
    check_apart(by_side, source)
    by_id = {each.id: each for each in listed}
    recordings = [by_id[name] for name in sorted(by_id)]
    if side_of and (free := len(by_id) - len(side_of)):
        understood.folds.append(f"{counted(free, 'clip')} outside them are always trained on")
    dataset = _with_sides(recordings, side_of, source, understood)
    tested_in = side_of or {each.id: fold for fold, split in dataset.folds.items() for each in split.test}
    understood.leaks = _columns_across_sides(clips, [tested_in.get(each.id, "train") for each in listed])
    return replace(dataset, understood=understood)


def _columns_across_sides(clips: Sequence[Clip], sides: Sequence[Side]) -> list[str]:
    """A sentence for each unused column, such as speaker_id, that has a value on both sides of a split."""
    sides_of: dict[str, dict[str, set[Side]]] = defaultdict(lambda: defaultdict(set))
    for clip, side in zip(clips, sides, strict=True):
        for column, value in clip.annotation.origins:
            sides_of[column][value].add(side)
    sentences = []
    for column, by_value in sorted(sides_of.items()):
        shared = sum(len(own) > 1 for own in by_value.values())
        if shared and len(by_value) > 1:
            sentences.append(
                f"The column {column} has {shared:,} of its {len(by_value):,} values on both sides of a split, which "
                f"may inflate the scores (data.groups={'_'.join(words(column))} makes each value a group)"
            )
    return sentences


def _with_sides_from_paths(clips: Sequence[Clip]) -> list[Clip]:
    """Folders such as train/ and test/ give a side to the clips that have none, unless they are the classes."""
    parents = [clip.name.rpartition("/")[0] for clip in clips]
    folders = {parent: parent.split("/") for parent in set(parents)}
    labels = {clip.annotation.label for clip in clips}
    side_of: dict[str, Side] = {}
    for depth in reversed(range(max(map(len, folders.values())))):  # the outermost folder decides
        level = {parent: own[depth] for parent, own in folders.items() if len(own) > depth}
        sides = split_among(set(level.values()) - (labels - {"train"}))
        side_of |= {parent: sides[name] for parent, name in level.items() if name in sides}
    return [
        clip.on_side(side_of[parent]) if parent in side_of and clip.annotation.side is None else clip
        for clip, parent in zip(clips, parents, strict=True)
    ]


def _without_validation_side(clips: Sequence[Clip], source: str, understood: Understood) -> list[Clip]:
    """A user's validation part becomes train or test. asc holds out its own validation data, from the training side."""
    named = {clip.annotation.side for clip in clips} - {None}
    if len({type(side) for side in named}) > 1:
        raise UserError(
            f"{source} gives both folds and a train/test split. Keep the one that should decide what is tested."
        )
    stand_in = "train" if "test" in named else "test"
    if "validation" in named:
        understood.folds.append(f"your validation part is {'trained on' if stand_in == 'train' else 'the test side'}")
    return [clip.on_side(stand_in) if clip.annotation.side == "validation" else clip for clip in clips]


def _check_unlabelled(clips: Sequence[Clip], source: str) -> None:
    """Refuse missing labels, unless the whole test side has none, or data without a split has none at all."""
    labelled = {clip.annotation.side for clip in clips if clip.annotation.label}
    may_lack = {"test"} - labelled if labelled else {"test", None}
    lacking = [clip for clip in clips if not clip.annotation.label and clip.annotation.side not in may_lack]
    if loose := [clip.name for clip in lacking if clip.from_folder]:
        raise UserError(f"{source} has recordings outside a class's folder. Move each into one:{listing(loose)}")
    if lacking:
        rows = (
            f"{clip.label_file and clip.label_file.name}, line {clip.annotation.line}: {clip.name}" for clip in lacking
        )
        raise UserError(
            f"{source} has rows without a label. Label or remove them. For an unlabelled evaluation set, "
            f"leave the label empty in every row whose split is test:{listing(rows)}"
        )


def _with_sides(
    recordings: list[Recording], side_of: Mapping[str, Side], source: str, understood: Understood
) -> Dataset:
    if not side_of and recordings[0].label is None:
        return Dataset(recordings, {1: Split([], recordings)})
    understood.folds.insert(0, "your own" if side_of else "made by asc")
    if not side_of:
        return with_folds(recordings) if recordings[0].events is None else with_event_folds(recordings, understood)
    folds = [side if isinstance(side := side_of.get(each.id), int) else None for each in recordings]
    if any(fold is not None for fold in folds):
        return Dataset(recordings, cross_validation(recordings, folds))
    test = [each for each in recordings if side_of.get(each.id) == "test"]
    if not test:
        why = f"{source} has no row whose split is test. Mark some, remove the column, or use data.fold=all."
        return Dataset(recordings, {}, why_no_folds=why)
    return Dataset(recordings, {1: Split([each for each in recordings if side_of.get(each.id) != "test"], test)})

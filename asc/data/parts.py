"""Dealing recordings with events into parts that can be held out: by group, or where those are too few, by time."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from asc.data.clips import some
from asc.data.folds import MADE_FOLDS, cross_validation, deal_groups
from asc.data.recording import Dataset, Recording, Understood

NO_FOLDS = (
    "No fold can be made: a class needs one recording or event to train on and another to test on. "
    "Add some, or train on everything, without scores, with data.fold=all."
)


def with_event_folds(recordings: Sequence[Recording], understood: Understood) -> Dataset:
    """Up to five folds of whole groups. Only if there can be none are recordings divided in time."""
    if not (fold_of := deal_groups(recordings)):
        divided = _divided(recordings)
        if not (fold_of := deal_groups(divided)):
            return Dataset(recordings, {}, why_no_folds=NO_FOLDS)
        recordings = divided
        understood.folds.append(
            "from stretches of the same recordings, as there are too few groups: expect lower scores on new ones"
        )
    if untested := [each.id for each in recordings if each.stretches and each.group not in fold_of]:
        understood.folds.append(f"never tested, as training would lose a class without them: {some(untested, 5)}")
    return Dataset(recordings, cross_validation(recordings, [fold_of.get(each.group) for each in recordings]))


def in_parts(recordings: Sequence[Recording]) -> list[tuple[Recording, int]]:
    """The recordings, perhaps divided, each with its part: from 1, or 0 if it is never held out."""
    part_of = deal_groups(recordings)
    if len(set(part_of.values())) < MADE_FOLDS:  # a half or a third would be too much to hold out
        recordings = _divided(recordings)
        part_of = deal_groups(recordings)
    return [(each, part_of.get(each.group, 0)) for each in recordings]


def _divided(recordings: Sequence[Recording]) -> list[Recording]:
    return [stretch for each in recordings for stretch in _stretches_of(each)]


def _stretches_of(recording: Recording) -> list[Recording]:
    """Up to five, with about as many events in each. No event is cut."""
    if not (recording.events and recording.is_timed):
        return [recording]
    events = sorted(recording.events)
    ends = list(accumulate((offset for _, offset, _ in events), max))
    starts = [number for number in range(1, len(events)) if events[number][0] >= ends[number - 1]]
    wanted = (len(events) * number / MADE_FOLDS - 0.5 for number in range(1, MADE_FOLDS))
    cuts = sorted({starts[min(bisect(starts, each), len(starts) - 1)] for each in wanted}) if starts else []
    if not cuts:
        return [recording]
    times = [recording.onset, *(round((ends[cut - 1] + events[cut][0]) / 2, 9) for cut in cuts), math.inf]
    stretches: list[Recording] = []
    for (first, stop), (onset, offset) in zip(pairwise([0, *cuts, len(events)]), pairwise(times), strict=True):
        end, own = recording.offset if offset == math.inf else offset, tuple(events[first:stop])
        name = f"{recording.id}#{onset:.12g}-" + (f"{end:.12g}" if end else "")
        label = ", ".join(sorted({label for *_, label in own}))
        group = f"{recording.group}#{len(stretches) + 1}"  # copies of a recording stay together
        stretches.append(replace(recording, id=name, label=label, group=group, onset=onset, offset=end, events=own))
    return stretches

"""Making folds that keep groups whole and classes even. They depend on names alone, never on a seed or an order."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from asc.data.recording import Dataset, Recording, Split, check_classes, classes_of
from asc.errors import UserError
from asc.files import digest

MADE_FOLDS = 5
VALIDATION_SHARE = 0.2
_WHAT_A_GROUP_IS = (
    "A group is a file with its copies, the parts of one recording (rec01_000.wav, rec01_001.wav), a subfolder of a "
    "class, or a value of a manifest's group column; data.groups=files makes each file one."
)

Groups = Mapping[str, Counter[str]]  # each group's number of recordings by class

log = logging.getLogger(__name__)


class LazyFolds(Mapping[int, Split]):
    """Folds whose split is made when it is asked for. A manifest may give every speaker a fold."""

    def __init__(self, numbers: Sequence[int], make_split: Callable[[int], Split]) -> None:
        self._numbers, self._make_split = numbers, make_split

    def __getitem__(self, fold: int) -> Split:
        if fold not in self:
            raise KeyError(fold)
        return self._make_split(fold)

    def __contains__(self, fold: object) -> bool:
        return fold in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


def cross_validation(recordings: Sequence[Recording], fold_of: Sequence[int | None]) -> LazyFolds:
    """Each fold tests its own recordings and trains on the rest. Those of the fold None are always trained on."""
    pairs = list(zip(recordings, fold_of, strict=True))
    return LazyFolds(sorted({fold for fold in fold_of if fold is not None}), partial(_split_of_fold, pairs))


def _split_of_fold(pairs: Sequence[tuple[Recording, int | None]], fold: int) -> Split:
    return Split([each for each, own in pairs if own != fold], [each for each, own in pairs if own == fold])


def with_folds(recordings: Sequence[Recording]) -> Dataset:
    """Five folds, or as many as the rarest class has groups. A class of one group is trained on and never tested.

    Args:
        recordings: Labelled recordings, in any order. Those of one group are tested in the same fold.

    Example:
        >>> dataset = with_folds([Recording(name, Path(name), "dog", group=name) for name in ("a.wav", "b.wav")])
        >>> list(dataset.folds)
        [1, 2]
    """
    check_classes(classes_of(recordings))  # before the slow steps, and before a message lists them
    recordings = sorted(recordings, key=lambda recording: recording.id)
    groups = _class_counts(recordings)
    fold_of = _assign_folds(groups)
    tested = {label for group in fold_of for label in groups[group]}
    untested = ", ".join(sorted({label for counts in groups.values() for label in counts} - tested))
    if not fold_of:
        why = (
            f"No fold can be made: a class needs one group to train on and another to test on ({untested}). "
            f"{_WHAT_A_GROUP_IS} Add recordings, or train on everything, without scores, with data.fold=all."
        )
        return Dataset(recordings, {}, why_no_folds=why)
    if untested:
        log.warning("Too few groups to test, so trained on but not scored: %s. %s", untested, _WHAT_A_GROUP_IS)
    return Dataset(recordings, cross_validation(recordings, [fold_of.get(each.group) for each in recordings]))


def deal_groups(recordings: Sequence[Recording]) -> dict[str, int]:
    """For recordings with several labels: the fold of each group that training can spare, from 1 to 5 at most."""
    return _assign_folds(_class_counts(recordings), tests_all_classes=False)


def validation_split(train: Sequence[Recording]) -> Split:
    """Hold out about a fifth of each class of a training fold, in whole groups. Every class stays in training."""
    groups = _class_counts(train)
    totals = Counter(label for counts in groups.values() for label in counts.elements())
    held: Counter[str] = Counter()
    chosen = set()

    def hold(group: str) -> None:
        if all(held[label] + count < totals[label] for label, count in groups[group].items()):
            held.update(groups[group])
            chosen.add(group)

    for group, counts in groups.items():
        # The change in the squared distance of the held shares from a fifth.
        change = sum(
            count / totals[label] * ((2 * held[label] + count) / totals[label] - 2 * VALIDATION_SHARE)
            for label, count in counts.items()
        )
        if change < 0:
            hold(group)
    for group in sorted(groups, key=lambda group: groups[group].total()):
        if not all(held[label] for label in groups[group]):
            hold(group)
    if not chosen:
        raise UserError(
            "No validation set can be held out: that would leave a class with nothing to train on. "
            f"{_WHAT_A_GROUP_IS} Add recordings from more groups, or train without validation."
        )
    return Split([each for each in train if each.group not in chosen], [each for each in train if each.group in chosen])


def _class_counts(recordings: Sequence[Recording]) -> Groups:
    """Each group's recordings by class, in a fixed order that is unrelated to the groups' names."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for recording in sorted(recordings, key=lambda recording: str(recording.label)):
        groups[recording.group].update(recording.labels or [""])
    return {group: groups[group] for group in sorted(groups, key=digest)}


def _assign_folds(groups: Groups, tests_all_classes: bool = True) -> dict[str, int]:
    """The fold that tests each group, from 1. Groups that training cannot spare are left out."""
    n_groups = Counter(label for counts in groups.values() for label in counts)
    rarity = {group: min(n_groups[label] for label in counts) for group, counts in groups.items()}
    free = sorted(
        (group for group in groups if rarity[group] > 1),
        key=lambda group: (not any(groups[group]), rarity[group], -groups[group].total()),
    )
    totals = Counter(label for counts in groups.values() for label in counts.elements())
    labelled = sum(map(any, (groups[group] for group in free)))  # a group without events has only the class ""
    if not labelled:
        return {}
    n_folds = min(MADE_FOLDS, *(rarity[group] for group in free) if tests_all_classes else [labelled])
    tested = [dict.fromkeys(totals, 0) for _ in range(n_folds)]
    sizes = [0] * n_folds
    fold_of = {}
    for group in free:
        counts = groups[group]
        # The fold with the smallest share of this group's classes, then the smallest fold.
        _, _, fold = min(
            (sum(count * tested[fold][label] / totals[label] ** 2 for label, count in counts.items()), size, fold)
            for fold, size in enumerate(sizes)
        )
        fold_of[group] = fold
        sizes[fold] += counts.total()
        for label, count in counts.items():
            tested[fold][label] += count
    for group in reversed(free):  # groups of several classes can gather a whole class in one fold
        own = tested[fold_of[group]]
        if any(own[label] == totals[label] for label in groups[group]):
            del fold_of[group]
            for label, count in groups[group].items():
                own[label] -= count
    numbers = {fold: number for number, fold in enumerate(sorted(set(fold_of.values())), 1)}
    return {group: numbers[fold] for group, fold in fold_of.items()}

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asc.data.folds import validation_split, with_folds
from asc.data.recording import Recording
from asc.errors import UserError


def recordings(pairs):
    return [Recording(f"{n}.wav", Path(f"{n}.wav"), label, str(group)) for n, (label, group) in enumerate(pairs)]


def classes(**groups):
    """Three recordings in each of a class's groups."""
    return recordings((label, f"{label}{n}") for label, count in groups.items() for n in range(count) for _ in range(3))


def labels(side):
    return Counter(recording.label for recording in side)


def assert_sound(split, everything):
    assert split.test
    assert sorted(each.id for each in [*split.train, *split.test]) == sorted(each.id for each in everything)
    assert not {each.group for each in split.train} & {each.group for each in split.test}
    assert set(labels(split.train)) == set(labels(everything))


def test_five_folds_are_stratified():
    folds = with_folds(classes(a=100, b=5)).folds
    assert {fold: labels(split.test) for fold, split in folds.items()} == {n: {"a": 60, "b": 3} for n in range(1, 6)}


def test_remainders_are_spread_over_the_folds():
    folds = with_folds(classes(a=6, b=6, c=6, d=6, e=6)).folds
    assert [len(split.test) for split in folds.values()] == [18] * 5


def test_a_rare_class_makes_fewer_folds_and_is_in_each():
    dataset = with_folds(classes(a=30, b=3))
    assert [labels(split.test) for split in dataset.folds.values()] == [{"a": 30, "b": 3}] * 3
    with pytest.raises(UserError, match="Choose from: 1, 2, 3, all"):
        dataset.split(5)


def test_a_class_of_one_group_is_always_trained_on_and_named(caplog):
    folds = with_folds(classes(a=5, b=5, lone=1)).folds
    assert [labels(split.train)["lone"] for split in folds.values()] == [3] * 5
    assert "not scored: lone" in caplog.text


def test_one_group_a_class_trains_on_all_and_says_why_there_is_no_fold():
    dataset = with_folds(classes(a=1, b=1))
    assert len(dataset.split("all").train) == 6
    with pytest.raises(UserError, match=r"another to test on \(a, b\).*data.fold=all"):
        dataset.split(1)


mixed_groups = st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 7)), min_size=1, max_size=30)


@settings(max_examples=200)
@given(mixed_groups, st.randoms(use_true_random=False))
def test_folds_keep_groups_whole_train_on_every_class_and_ignore_order(pairs, random):
    listed = recordings(pairs)
    dataset = with_folds(listed)
    for split in dataset.folds.values():
        assert_sound(split, listed)
    tested = Counter(each.id for split in dataset.folds.values() for each in split.test)
    assert set(tested.values()) <= {1}
    can_be_spared = any(
        {label for label, own in pairs if own != group} == {label for label, _ in pairs} for _, group in pairs
    )
    assert bool(dataset.folds) == can_be_spared
    assert with_folds(random.sample(listed, len(listed))) == dataset


def test_validation_holds_a_fifth_of_each_class_and_some_of_a_rare_one():
    train = classes(a=50, b=10, rare=2, lone=1)
    split = validation_split(train)
    assert_sound(split, train)
    assert labels(split.test) == {"a": 30, "b": 6, "rare": 3}
    assert {each.id for each in validation_split(train[::-1]).test} == {each.id for each in split.test}


def test_validation_passes_over_a_group_that_is_most_of_its_class():
    train = recordings([("a", "long")] * 80 + [("a", n) for n in range(20)])
    assert {each.group for each in validation_split(train).train} == {"long"}


def test_validation_says_when_nothing_can_be_spared():
    with pytest.raises(UserError, match="No validation set"):
        validation_split(classes(a=1, b=1))


@given(mixed_groups)
def test_validation_keeps_groups_whole(pairs):
    train = recordings([*pairs, ("z", "z1"), ("z", "z2")])
    assert_sound(validation_split(train), train)

from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asc.data.classes import check_spelling
from asc.data.labels.annotation import conflicts
from asc.data.labels.times import parse_times
from asc.errors import UserError


@pytest.mark.parametrize(
    ("onset", "offset", "expected"),
    [
        ("0.5", "1.250", (0.5, 1.25)),
        ("0,5", "1,250", (0.5, 1.25)),
        ("1,125", "2,250", (1.125, 2.25)),
        ("2", "1.250", (2, 1.25)),
        ("0.5", "1,250.75", (0.5, 1250.75)),
        ("0,5", "1.250,75", (0.5, 1250.75)),
        ("0,5", "1\xa0250,75", (0.5, 1250.75)),
        ("1:30.5", "1:02:03", (90.5, 3723)),
        ("0:00:01,250", "2", (1.25, 2)),
        ("1e-3", "5", (0.001, 5)),
    ],
)
def test_times(onset, offset, expected):
    assert parse_times(Path("x"), [(1, onset, offset)]) == [expected]


@pytest.mark.parametrize(("onset", "offset"), [("900", "1,250"), ("0.5", "1,250"), ("0,5", "1.250")])
def test_a_mark_that_may_set_off_thousands_is_refused(onset, offset):
    with pytest.raises(UserError, match=f"line 7: the mark in {offset}"):
        parse_times(Path("x"), [(7, onset, offset)])


@pytest.mark.parametrize("text", ["nan", "inf", "-1", "1:30", "n/a", "1e300", "1700000000"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(UserError, match="is not a time"):
        parse_times(Path("x"), [(1, "0", text)])


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8), st.sampled_from("abc")), max_size=6))
def test_conflicts_agree_with_comparing_every_pair(drawn):
    stretches = sorted((onset, onset + length, label) for onset, length, label in drawn)
    pairs = combinations(enumerate(stretches), 2)
    later = {index for (_, first), (index, second) in pairs if first[2] != second[2] and second[0] < first[1]}
    assert len(conflicts(stretches)) == len(later)


def test_words_are_spelled_one_way_but_symbols_may_differ_by_case():
    with pytest.raises(UserError) as refusal:
        check_spelling("labels", ["Dog", "dog", "s", "S", "Cm7", "CM7"], Path("x"))
    assert str(refusal.value).splitlines()[1:] == ["  'Dog' and 'dog'"]

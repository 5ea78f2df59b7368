from hypothesis import example, given
from hypothesis import strategies as st

from asc.files import read_csv, write_csv

CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\x00\ufeff"), max_size=6)


@given(st.lists(st.lists(CELLS, min_size=2, max_size=3), max_size=3))
@example([["a\rb", "=1+1"], ["'=2", "c\r\n"]])
def test_any_text_survives_a_csv_file(tmp_path_factory, rows):
    write_csv(path := tmp_path_factory.mktemp("csv") / "a.csv", rows)
    assert read_csv(path) == rows

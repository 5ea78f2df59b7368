import pytest

from asc.cli.config.build import primitives
from asc.cli.config.hydra_app import run_hydra
from asc.errors import UserError


@pytest.fixture
def values(tmp_path, monkeypatch):
    """The value that each job gets for the last argument's key."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        *flags, override = arguments
        key, seen = override.partition("=")[0].removeprefix("data."), []
        run_hydra("train", lambda config: seen.append(primitives(config)["data"][key]), [*flags, f"++{override}"])
        return seen

    return run


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("data.root=[a,b]", ["a", "b"]),
        (
            "data.root=[~/café (2), it's [x]/鳥.csv,bob's ${a},007]",
            ["~/café (2)", "it's [x]/鳥.csv", "bob's ${a}", "007"],
        ),
        ("""data.root=['a,b', "c]" ,d]""", ["a,b", "c]", "d"]),
        ("data.root='[a,b]'", "[a,b]"),
        ("data.root=[2020] birds", "[2020] birds"),
        ("data.root=[2020] birds [raw]", "[2020] birds [raw]"),
        ("data.root='70s songs", "'70s songs"),
        ("data.label=Common Name", "Common Name"),
        ("data.label=種 [latin] (s)", "種 [latin] (s)"),
        ("data.label=[Common Name,b]", ["Common Name", "b"]),
        ("data.label=null", None),
        ("data.groups=Begin File", "Begin File"),
        (r"data.groups=^(\w+)_\d+", r"^(\w+)_\d+"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["-m"]])
def test_text_arrives_as_typed(values, typed, value, flags):
    assert values(*flags, typed) == [value]


def test_a_folder_in_brackets_is_no_list(values, tmp_path):
    (tmp_path / "[old]").mkdir()
    assert values("-m", "data.root=[old],[new],[a] b,[c d,é],e") == ["[old]", ["new"], "[a] b", ["c d", "é"], "e"]


def test_a_comma_outside_a_sweep_points_to_the_list(values):
    with pytest.raises(UserError, match=r"data.root=\[a,b\]"):
        values("data.root=a,b")

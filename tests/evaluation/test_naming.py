from hypothesis import given
from hypothesis import strategies as st

from asc.evaluation.runs.naming import matches, name_systems

BASE = {"model.name": "nmf", "model.n_components": 512, "data.channels": "mono", "data.name": "demo", "data.root": None}
CQT = {"features._target_": "asc.features.cqt.CQT", "features.hop": 1323}
MEL = {"features._target_": "asc.features.mel.Mel", "features.hop": 882, "features.n_bands": 128}


def names(*changes):
    return [name for name, _ in name_systems([{**BASE, **change} for change in changes])]


def test_a_name_holds_only_what_tells_systems_apart():
    assert names({}, {"model.name": "dnn_m", "model.n_components": 16}) == ["nmf", "dnn_m"]
    assert names({}, {"model.n_components": 16, "data.channels": "stereo"}) == ["nmf K=512", "nmf K=16 stereo"]
    assert names(CQT, MEL) == ["nmf cqt", "nmf mel"]
    assert (
        names(CQT, {"features._target_": "asc.features.conventional.FBankConventional"})[1] == "nmf fbank_conventional"
    )
    assert names({"model.hidden": [8, 4]}, {"model.hidden": []}) == ["nmf hidden=[8,4]", "nmf hidden=[]"]
    assert names({"data.root": "/a/birds"}, {"data.root": "/a/cars"}) == ["nmf birds", "nmf cars"]
    assert names({"data.root": "/a/x"}, {"data.root": ["/a/x", "/b/y.csv"]}) == ["nmf x", "nmf x+y.csv"]
    assert names({}, {"data.label": "species"}) == ["nmf", "nmf label=species"]


def test_a_report_names_its_sources_and_what_was_overruled(add_run, evaluate, tmp_path):
    sources = {"data.root": ["/a/birds", "/b/more.csv"], "data._target_": "asc.data.sources.demo"}
    add_run(settings=sources)
    add_run(settings={**sources, "data.label": "species"}, dataset="other labels")
    assert [each["name"] for each in evaluate()["datasets"]] == ["birds+more.csv", "birds+more.csv, label=species"]
    assert "demo" not in (tmp_path / "report/report.html").read_text()


CHOICES = {
    "model.name": ["nmf", "dnn_m"],
    "model.n_components": [16, 32],
    "data.root": [None, "/a/x", "/b/x", "/a/stereo", ("/a/x", "/a/y"), ("/b/x", "/b/y")],
    "data.channels": ["mono", "stereo"],
    "model.rate": [1, 2],
    "optimiser.rate": [1, 2],
}
SYSTEM = st.fixed_dictionaries({key: st.sampled_from(values) for key, values in CHOICES.items()})


@given(st.lists(SYSTEM, min_size=2, max_size=30, unique_by=lambda system: frozenset(system.items())))
def test_names_are_distinct_and_select_their_systems(changes):
    systems = [{**BASE, **change} for change in changes]
    named = name_systems(systems)
    assert len({name for name, _ in named}) == len(systems)
    assert all(matches(name, system) for (name, _), system in zip(named, systems, strict=True))


def test_settings_select_whether_or_not_the_name_shows_them():
    system = {**BASE, "model.solver": "exact"}
    assert all(
        matches(each, system) for each in ["nmf", "nmf mono K=512", "nmf solver=exact", "nmf model.solver=exact"]
    )
    assert not any(matches(each, system) for each in ["", "tnmf", "nmf stereo", "nmf K=51"])

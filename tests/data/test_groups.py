import os
from collections import defaultdict

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asc.data import sounds
from asc.data.choices import Choices
from asc.data.description import describe
from asc.data.grouping.groups import merge
from asc.data.grouping.parts import parts_of_recordings
from asc.data.layouts import read_dataset
from asc.data.sounds import Survey


def groups(dataset):
    members = defaultdict(list)
    for each in dataset.recordings:
        members[each.group].append(each.id)
    return sorted(members.values())


def named(pattern):
    """Four recordings, two in each class, in three parts each."""
    part = [{"p": p, "start": 10 * p, "end": 10 * p + 10, "letter": "ABC"[p]} for p in range(3)]
    return {
        f"{label}/{pattern.format(r=r, label=label, word=word, **part[p])}.wav": (
            label,
            r,
        )
        for r, (label, word) in enumerate([("dog", "monday"), ("dog", "yard"), ("cat", "barn"), ("cat", "attic")], 1)
        for p in range(3)
    }


@pytest.mark.parametrize(
    "pattern",
    [
        *("rec0{r}_00{p}", "rec0{r}-{p}", "REC0{r} ({p})", "rec0{r}.{p}", "rec{r}part{p}", "rec0{r}_chunk_{p}"),
        *("XC4410{r}_{start}_{end}", "ZOOM000{r}_{start}.0-{end}.0", "take{r}_{start}s", "{word}_00{p}", "{p}_rec{r}"),
        *("{label}_0{r}_00{p}", "{label}{r}_{p}", "rec{r}_{p}_{label}", "rec{r}_{p}_16k", "1-10003{r}-{letter}"),
        *("1-10003{r}-{letter}-0", "2024050{r}_063000_{p}", "0{r}_00{p}", "0a2b400{r}_nohash_{p}", "鳥{r}_{p}"),
    ],
)
def test_parts_of_one_recording_are_known_by_their_names(pattern):
    files = named(pattern)
    found = parts_of_recordings({name: label for name, (label, _) in files.items()})
    assert found.keys() == files.keys()
    assert len({*found.values()}) == len({(found[name], r) for name, (_, r) in files.items()}) == 4


@pytest.mark.parametrize(
    "pattern",
    [
        *("{label}_0{r}{p}", "{label}.000{r}{p}", "{label} ({r}{p})", "clip_{r}{p}", "New Recording {r}{p}", "{r}{p}"),
        *("ZOOM00{r}{p}", "0-{r}{p}", "20240501_06{r}{p}00", "2024-05-{r:02}_06-0{p}-00", "{r}{p}_{label}", "XC{r}{p}"),
        *("pets2024_{r}{p}", "{label}_sound_{r}{p}", "1-1000{r}{p}-A", "{label}_train_{r}{p}"),
        "exp2024_{label}_0{r}{p}",
    ],
)
def test_clips_that_are_only_counted_stay_apart(pattern):
    assert parts_of_recordings({name: label for name, (label, _) in named(pattern).items()}) == {}


def test_a_variant_belongs_to_the_file_whose_name_it_extends():
    names = ["dog/dog_1.wav", "dog/dog_1 - Copy.wav", "dog/dog_1_pitch.wav", "dog/dog_2.wav", "dog/dog.wav"]
    assert parts_of_recordings(dict.fromkeys(names, "dog")) == dict.fromkeys(names[:3], "dog_1")


def test_parts_are_one_group_with_a_line_that_says_how_to_overrule(put):
    files = named("rec0{r}_00{p}")
    root = put(*files, seconds=0.1)
    dataset = read_dataset(root)
    assert [len(own) for own in groups(dataset)] == [3] * 4
    assert "rec03_000.wav and rec03_001.wav (data.groups=files" in dataset.understood.groups[0]
    assert len(groups(read_dataset(root, Choices(groups="files")))) == 12


def test_formats_of_one_file_copies_and_a_speakers_subfolders_are_one_group(put):
    put("no/renamed.flac", like="no/c.wav", subtype="PCM_24")
    dataset = read_dataset(put("no/c.wav", "no/spk1/a.wav", "yes/Spk1/b.wav", "yes/x.flac", "yes/x.wav", "no/x.wav"))
    assert groups(dataset) == [
        ["no/c.wav", "no/renamed.flac"],
        ["no/spk1/a.wav", "yes/Spk1/b.wav"],
        ["no/x.wav"],
        ["yes/x.flac", "yes/x.wav"],
    ]


def test_groups_can_be_a_column_or_the_folders(put):
    rows = "path,label,Speaker ID\nA/a.wav,x,anna\nA/b.wav,x,bo\nB/c.wav,x,anna"
    root = put("A/a.wav", "A/b.wav", "B/c.wav", texts={"meta.csv": rows})
    assert groups(read_dataset(root, Choices(groups="speaker_id"))) == [["A/a.wav", "B/c.wav"], ["A/b.wav"]]
    assert groups(read_dataset(root, Choices(groups="folders"))) == [["A/a.wav", "A/b.wav"], ["B/c.wav"]]


@given(st.lists(st.sets(st.sampled_from("abcdefgh"), max_size=3), max_size=6))
def test_merging_agrees_with_joining_sets_until_none_meet(links):
    joined = []
    for link in links:
        joined = [each for each in joined if not each & link] + [link.union(*(each for each in joined if each & link))]
    merged = merge(links)
    assert all(merged.get(name, name) == min(each) for each in joined for name in each)


@pytest.fixture
def opened(monkeypatch):
    calls, usual = [], sounds.open_audio
    monkeypatch.setattr(
        sounds, "open_audio", lambda path, *stretch: calls.append((path.stem, stretch[1])) or usual(path, *stretch)
    )
    return calls


def test_files_are_heard_only_as_far_as_they_agree_and_only_once(tmp_path, opened):
    noise, zeros = np.random.default_rng(0).normal(0, 0.1, 30_000), np.zeros(30_000)
    contents = {"a": noise, "copy": noise, "last": np.append(noise[:-1], 0.9), "other": noise[::-1]}
    contents |= {"soon": np.append(noise[:100], zeros[100:]), "silent": zeros, "silent too": zeros}
    paths = [tmp_path / f"{name}.wav" for name in contents]
    for path, samples in zip(paths, contents.values(), strict=True):
        soundfile.write(path, samples, 1000)
    assert Survey(paths, tmp_path / "cache").copies() == [paths[:2]]
    assert [name for name, seconds in opened if seconds is None] == ["a", "copy", "last", "silent", "silent too"]
    opened.clear()
    assert (Survey(paths, tmp_path / "cache").copies(), opened) == ([paths[:2]], [])

    before = paths[1].stat()
    soundfile.write(paths[1], -noise, 1000)
    os.utime(paths[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Survey(paths, tmp_path / "cache").copies() == []


@pytest.mark.parametrize(
    "patterns",
    [
        ["{c}/{c}_{n}.wav", "{c}/aug_{c}_{n}.wav", "{c}/noise_{c}_{n}.wav"],
        ["{c}/{c}_{n}_orig.wav", "{c}/{c}_{n}_pitch-2.wav", "{c}/{c}_{n}_time_stretch_0.9.wav"],
        ["{c}/{n}.wav", "{c}/Copy of {n}.wav", "{c}/aug_{n}.wav"],
        ["{c}/{c}_{n}.wav", "{c}/augmented/{c}_{n}.wav"],
        ["{c}/original/{n}.wav", "{c}/noisy_audio/{n}.wav"],
        ["{c}/wav/{n}.wav", "{c}/ogg/{n}.ogg"],
        ["wav/{c}/{n}.wav", "ogg/{c}/{n}.ogg"],
        ["{c}/ZOOM0{n}_Tr1.wav", "{c}/ZOOM0{n}_Tr2.wav", "{c}/ZOOM0{n}_LR.wav"],
        ["{c}/take{n}_left.wav", "{c}/take{n}_right.wav"],
        ["{c}/rec{n}_0_left.wav", "{c}/rec{n}_0_right.wav", "{c}/rec{n}_1_left.wav", "{c}/rec{n}_1_right.wav"],
        ["{c}/noise{n}_0.wav", "{c}/noise{n}_1.wav"],
        ["{c}/0.912_1_SM{n}_20240501_060000_0.0s_3.0s.wav", "{c}/0.640_2_SM{n}_20240501_060000_9.0s_12.0s.wav"],
        ["{c}/{c}/{n}.wav"],
    ],
)
def test_each_sound_is_one_group_with_its_versions(put, patterns):
    numbers = {"101": "cat", "102": "cat", "103": "cat", "201": "dog", "202": "dog", "203": "dog"}
    expected = sorted(sorted(each.format(c=label, n=n) for each in patterns) for n, label in numbers.items())
    root = put(*(name for names in expected for name in names), seconds=0.1)
    assert groups(read_dataset(root)) == expected
    assert len(groups(read_dataset(root, Choices(groups="files")))) == 6 * len(patterns)


def test_versions_are_looked_for_within_a_class_and_other_subfolders_stay_groups(put):
    dataset = read_dataset(put("left/1.wav", "right/1.wav", "left/noise/a.wav", "left/noise/b.wav"))
    assert groups(dataset) == [["left/1.wav"], ["left/noise/a.wav", "left/noise/b.wav"], ["right/1.wav"]]


def test_an_unused_column_of_speakers_on_both_sides_is_named_and_changes_no_fold(put, tmp_path):
    names = [f"{number}.wav" for number in range(12)]
    rows = [f"{name},{'xy'[number % 2]},{number // 4}" for number, name in enumerate(names)]
    plain = read_dataset(put(*names, texts={"meta.csv": "\n".join(["path,label,gain", *rows])}))
    root = put(texts={"meta.csv": "\n".join(["path,label,Speaker ID", *rows])})
    dataset = read_dataset(root)
    assert (dataset, plain.understood.leaks) == (plain, [])
    line = describe(dataset, "birds", tmp_path / "cache", None).splitlines()[2]
    assert "Speaker ID has 3 of its 3 values on both sides" in line
    assert "data.groups=speaker_id" in line
    assert read_dataset(root, Choices(groups="speaker_id")).understood.leaks == []
    put(texts={"meta.csv": "path,label,speaker,split\n0.wav,x,anna,train\n1.wav,x,anna,train\n2.wav,x,bo,test"})
    assert read_dataset(root).understood.leaks == []


@pytest.mark.parametrize(
    ("pattern", "speakers", "takes", "n_groups"),
    [
        ("{c}/{s}_nohash_{n}.wav", ["0a2b400e", "1b4c9b89", "ffd2ba2f"], 2, 3),
        ("{c}/{s}_nohash_{n}.wav", ["0a2b400e", "1b4c9b89", "12345678"], 1, 3),
        ("{c}/{c}_{s}_{n}.wav", ["jackson", "nicolas", "theo"], 2, 3),
        ("digit {c}{c}/{c}_{s}_{n}.wav", ["jackson", "nicolas", "theo"], 2, 3),
        ("{c}/{s}_{n}.wav", ["spk1", "spk2", "spk3"], 2, 3),
        ("{c}/{s}_{n}.wav", ["rec01", "rec02", "rec03"], 2, 6),
    ],
)
def test_a_speaker_in_the_names_is_one_group_in_all_classes(put, pattern, speakers, takes, n_groups):
    names = [pattern.format(c=c, s=s, n=n) for c in "78" for s in speakers for n in range(takes)]
    dataset = read_dataset(put(*names, seconds=0.1))
    assert len(groups(dataset)) == n_groups
    assert all(any(all(s in name for name in own) for s in speakers) for own in groups(dataset))


def test_one_recording_for_each_class_is_not_tested_on_itself(put):
    dataset = read_dataset(put(*(f"{c}/S00{r}_00{p}.wav" for r, c in enumerate(["cat", "dog"]) for p in range(3))))
    assert "data.groups=files" in dataset.why_no_folds

import shutil
from collections import Counter
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asc.data.mixtures.corpus import hold_out, mixtures
from asc.data.mixtures.mixing import KINDS
from asc.data.recording import Recording
from asc.errors import UserError

PITCHES = {
    f"{kind}/{index}.wav": 500 + 1500 * row + 200 * index for row, kind in enumerate(KINDS) for index in range(5)
}
sides = attrgetter("train", "test")


@pytest.fixture
def root(tmp_path):
    """Every source is a tone of its own, so a clip's spectrum tells what it was mixed from."""
    for name, pitch in PITCHES.items():
        rate = 44100 if name.startswith("music") else 16000
        tone = 0.3 * np.sin(2 * np.pi * pitch * np.arange(3 * rate) / rate)
        padded = np.pad(tone, (0, 2 * rate)) if name.startswith("background") else tone
        (tmp_path / "sources" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "sources" / name, np.c_[padded, padded] if rate == 44100 else padded, rate)
    return tmp_path / "sources"


def small(root, train_minutes=3.2):
    return mixtures(root, root.parent / "cache", train_minutes, test_minutes=0.8)


def heard_in(clip):
    """The sources in a clip, each of which must sound in all of its ten blocks."""
    power = np.abs(np.fft.rfft(soundfile.read(clip.path)[0].reshape(10, -1))) ** 2
    near = {name: np.abs(np.fft.rfftfreq(15360, 1 / 16000) - pitch) < 50 for name, pitch in PITCHES.items()}
    shares = {name: power[:, bins].sum(1) / power.sum(1).mean() for name, bins in near.items()}
    heard = {name for name, share in shares.items() if share.max() > 0.005}
    assert all(shares[name].min() > 0.02 for name in heard)
    return heard


def heard_in_all(clips):
    return set().union(*map(heard_in, clips))


def test_clips_are_balanced_and_hold_what_their_labels_say(root):
    dataset = small(root)
    split = dataset.split(1)
    assert dataset.classes == ["background", "music", "speech", "speech+background", "speech+music"]
    assert not dataset.synthetic
    assert Counter(clip.label for clip in split.train) == dict.fromkeys(dataset.classes, 4)
    assert Counter(clip.label for clip in split.test) == dict.fromkeys(dataset.classes, 1)
    assert len({clip.id for clip in [*split.train, *split.test]}) == 25
    for clip in split.train:
        info = soundfile.info(clip.path)
        assert (info.samplerate, info.channels, info.frames, info.subtype) == (16000, 1, 153600, "PCM_16")
        by_kind = sorted(heard_in(clip), reverse=True)
        assert "+".join(name.split("/")[0] for name in by_kind) == clip.label
        assert clip.group == by_kind[-1]


def test_no_source_is_heard_on_two_sides(root):
    dataset = small(root)
    tested = []
    for fold in dataset.folds:
        train, test = (heard_in_all(side) for side in sides(dataset.split(fold)))
        assert sorted([*train, *test]) == sorted(PITCHES)
        tuning, validation = (heard_in_all(side) for side in sides(dataset.own_validation_split(fold)))
        assert sorted([*tuning, *validation]) == sorted(train)
        tested += test
    assert len(set(tested)) == len(tested) == 9
    assert heard_in_all(dataset.split("all").train) == set(PITCHES)
    assert not dataset.split("all").test


def test_only_the_fold_asked_for_is_written(root):
    dataset = small(root)
    assert (list(dataset.folds), 2 in dataset.folds, 4 in dataset.folds) == ([1, 2, 3], True, False)
    with pytest.raises(UserError, match="1, 2, 3, all"):
        dataset.split(4)
    assert not list(root.parent.glob("cache/**/*.wav"))
    dataset.split(2)
    assert len(list(root.parent.glob("cache/**/*.wav"))) == 25


def test_test_clips_depend_on_the_sources_alone(root, tmp_path):
    def contents(dataset):
        return [(clip.id, clip.path.read_bytes()) for clip in dataset.split(1).test]

    before = contents(small(root))
    assert contents(small(shutil.copytree(root, tmp_path / "elsewhere/sources"), train_minutes=0.8)) == before
    for name in PITCHES:
        samples, rate = soundfile.read(root / name)
        soundfile.write(root / name, -samples, rate)
    assert contents(small(root)) != before


def test_silent_and_short_sources_give_way_to_the_others(root):
    soundfile.write(root / "music/silent.wav", np.zeros(80000), 16000)
    soundfile.write(root / "music/short.wav", np.random.default_rng(0).uniform(-1, 1, 8000), 16000)
    clips = [clip for clip in small(root).split("all").train if "music" in clip.label]
    assert len(clips) == 8
    assert all(clip.group in heard_in(clip) for clip in clips)
    for index in range(5):
        (root / f"music/{index}.wav").unlink()
    with pytest.raises(UserError, match=r"(?s)None of these music sources.*short\.wav.*silent\.wav"):
        small(root).split("all")


def test_every_part_of_a_long_source_is_used(root):
    shutil.rmtree(root / "speech")
    (root / "speech").mkdir()
    parts = [name for name in PITCHES if name.startswith("speech")][:3]
    pitch = np.repeat([PITCHES[name] for name in parts], 30 * 16000)
    soundfile.write(root / "speech/long.wav", 0.3 * np.sin(2 * np.pi * pitch * np.arange(len(pitch)) / 16000), 16000)
    assert heard_in_all(small(root, 8).split("all").train) >= set(parts)


def test_too_few_groups_are_named(root):
    for index in range(1, 5):
        (root / f"music/{index}.wav").unlink()
    with pytest.raises(UserError, match=r"music/0\.wav.*data\.fold=all"):
        small(root).split(1)


def test_unreadable_sources_of_every_kind_are_named_together(root):
    for name in ("speech/0.wav", "background/3.wav"):
        (root / name).write_text(f"not audio: {name}")
    with pytest.raises(UserError, match=r"(?s)background/3\.wav.*speech/0\.wav"):
        small(root).split("all")


@pytest.mark.parametrize("minutes", [0, -1, "many", 1e9, float("nan")])
def test_impossible_lengths_are_refused(root, minutes):
    with pytest.raises(UserError, match=r"data\.train_minutes"):
        small(root, minutes)


@given(st.lists(st.sets(st.integers(0, 12), min_size=3), min_size=3, max_size=3), st.integers(0, 2))
def test_a_group_of_several_kinds_stays_on_one_side(groups, turn):
    sources = [
        Recording("", Path(), kind, str(group)) for kind, own in zip(KINDS, groups, strict=True) for group in own
    ]
    kept, held = hold_out(sources, turn)
    assert not {item.group for item in kept} & {item.group for item in held}
    assert {item.label for item in kept} == {item.label for item in held} == set(KINDS)


def test_without_sources_the_corpus_is_small_and_marked_synthetic(tmp_path):
    dataset = mixtures(None, tmp_path)
    assert dataset.synthetic
    assert [len(side) for side in sides(dataset.split(1))] == [125, 25]


@pytest.mark.real_data
def test_level_and_silence_tell_no_real_class_from_another(real_data, tmp_path):
    dataset = mixtures(real_data / "speech_music_background", tmp_path, train_minutes=48)
    clips = dataset.split("all").train
    for label in dataset.classes:
        sounds = np.stack([soundfile.read(clip.path)[0] for clip in clips if clip.label == label])
        blocks = 10 * np.log10(np.square(sounds).reshape(len(sounds), 10, -1).mean(2))
        assert np.abs(sounds).max() < 0.99
        assert np.mean(10 * np.log10(np.square(sounds).mean(1))) == pytest.approx(-30, abs=2.5)
        assert (blocks.max(1) - blocks.min(1)).max() < 30
        assert np.abs(sounds).reshape(-1, 512).max(1).min() > 0

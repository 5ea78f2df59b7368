import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import asc.code_version
import asc.contents
import asc.features.mapped
import asc.store.packs
from asc.data.recording import Recording
from asc.errors import UserError
from asc.features.extractor import Extractor
from asc.features.mel import Mel
from asc.files import content_digest
from asc.store.features import FeatureStore
from asc.windows import AudioBatch

EXTRACTOR = Extractor(Mel(sample_rate=8000, hop=160, n_bands=10))


def noise(path, seed):
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.5, 0.5, (8000, 2)), 8000)
    return Recording(path.name, path, "a", path.name)


def load_slices(recordings, extractor, cache, aside=()):
    return FeatureStore(extractor, cache).load(recordings, aside)


def values(recordings, cache, extractor=EXTRACTOR):
    slices, _ = load_slices(recordings, extractor, cache)
    return slices.values.unflatten(0, (-1, 2))


def entries(cache):
    return list(cache.rglob("*.pack"))


@pytest.fixture
def recordings(tmp_path):
    return [noise(tmp_path / f"{seed}.wav", seed) for seed in range(6)]


def test_a_warm_cache_decodes_nothing(recordings, tmp_path, monkeypatch):
    cold = values(recordings, tmp_path / "cache")
    monkeypatch.delattr(Extractor, "open")
    assert torch.equal(values(recordings, tmp_path / "cache"), cold)


def test_other_settings_get_their_own_entries(recordings, tmp_path):
    assert values(recordings, tmp_path / "cache").shape == (6, 2, 10)
    assert values(recordings, tmp_path / "cache", Extractor(EXTRACTOR.front_end, "stereo")).shape == (12, 2, 10)
    assert values(recordings, tmp_path / "cache", Extractor(Mel(8000, hop=160, n_bands=12))).shape == (6, 2, 12)


def test_a_file_replaced_with_its_size_and_date_kept_gets_new_features(recordings, tmp_path):
    before, status = values(recordings, tmp_path / "cache"), recordings[0].path.stat()
    noise(recordings[0].path, seed=1)
    os.utime(recordings[0].path, ns=(status.st_atime_ns, status.st_mtime_ns))
    torch.testing.assert_close(values(recordings, tmp_path / "cache"), before[[1, 1, 2, 3, 4, 5]])


def copy_in_place(path):
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").replace(path)


@pytest.mark.parametrize(
    "disturb",
    [
        lambda path: path.chmod(0o600),
        lambda path: os.utime(path, (1, 1)),
        lambda path: path.with_suffix(".link").hardlink_to(path),
        copy_in_place,
    ],
)
def test_unchanged_bytes_are_read_once_more_and_make_no_second_copy(recordings, tmp_path, monkeypatch, disturb):
    cold = values(recordings, tmp_path / "cache")
    packs = entries(tmp_path / "cache")
    for each in recordings:
        disturb(each.path)
    with monkeypatch.context() as patch:
        patch.delattr(Extractor, "open")
        assert torch.equal(values(recordings, tmp_path / "cache"), cold)
        patch.delattr(asc.contents, "content_digest")
        assert torch.equal(values(recordings, tmp_path / "cache"), cold)
    assert entries(tmp_path / "cache") == packs
    test_a_file_replaced_with_its_size_and_date_kept_gets_new_features(recordings, tmp_path)


def test_a_warm_cache_repeats_the_readers_notes(recordings, tmp_path, monkeypatch, caplog):
    open_file = Extractor.open

    def with_a_late_note(extractor, path, *stretch):
        stream = open_file(extractor, path, *stretch)

        def blocks():
            yield from stream.blocks
            stream.notes.append(f"{path.name}: 100% longer than its header says")

        return replace(stream, blocks=blocks())

    monkeypatch.setattr(Extractor, "open", with_a_late_note)
    stretches = [replace(recordings[0], onset=onset) for onset in (0.1, 0.2)]
    values([*stretches, recordings[1]], tmp_path / "cache")
    monkeypatch.delattr(Extractor, "open")
    caplog.clear()
    values(stretches, tmp_path / "cache")
    assert caplog.record_tuples == [("asc.audio", 30, "0.wav: 100% longer than its header says")]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-4],
        lambda data: data[:-3] + b"bad",
        lambda data: data.replace(b", 0, 20, 10,", b", 1, 21, 10,"),
        lambda data: b"bad" + data[3:],
    ],
)
def test_a_damaged_entry_is_redone(recordings, tmp_path, damage):
    clean = values(recordings, tmp_path / "cache")
    for path in entries(tmp_path / "cache"):
        assert damage(path.read_bytes()) != path.read_bytes()
        path.write_bytes(damage(path.read_bytes()))
    assert torch.equal(values(recordings, tmp_path / "cache"), clean)


def test_a_full_disk_leaves_no_torn_entry(recordings, tmp_path, monkeypatch):
    def write_half(stream, *_):
        stream.write(b"[half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(asc.store.packs, "write_index", write_half)
    with pytest.raises(OSError, match="No space"):
        values(recordings, tmp_path / "cache")
    assert entries(tmp_path / "cache") == []


def test_jobs_fill_one_cache_together(recordings, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: values(recordings, tmp_path / "cache"), range(3)))
    assert all(torch.equal(result, values(recordings, tmp_path / "alone")) for result in results)
    assert len(entries(tmp_path / "cache")) == 1


def test_every_unusable_file_is_named_at_once(recordings, tmp_path):
    recordings[1].path.write_bytes(b"")
    recordings[4].path.write_text("not audio")
    with pytest.raises(UserError, match=r"(?s)1\.wav.*4\.wav"):
        values(recordings, tmp_path / "cache")


def test_a_transposed_spectrogram_is_named(tmp_path):
    for name, shape in {"a": (6, 50), "b": (6, 70), "turned": (50, 6)}.items():
        np.save(tmp_path / name, np.ones(shape))
    recordings = [Recording(path.name, path, "a", path.name) for path in tmp_path.glob("*.npy")]
    with pytest.raises(UserError, match=r"(?s)6 bands.*turned\.npy: 50"):
        load_slices(recordings, Extractor(Mel(), frame_seconds=0.02), tmp_path / "cache")


@given(st.lists(st.lists(st.integers(0, 7), min_size=1, unique=True), min_size=1, max_size=4))
def test_any_history_of_requests_gives_each_recording_its_own_slices(uneven, tmp_path_factory, requests):
    cache, stereo = tmp_path_factory.mktemp("cache"), Extractor(EXTRACTOR.front_end, "stereo")
    for request in requests:
        chosen = [uneven[number] for number in request]
        slices, origins = load_slices(chosen, stereo, cache)
        alone = [audio for each in chosen for audio in stereo.cut(stereo.open(each.path, each.onset, each.offset))]
        expected = [stereo(AudioBatch(samples[None], rate))[0][0].numpy() for _, samples, rate in alone]
        found = [window for windows in slices.windows(slices.values, stereo.slice_seconds) for window in windows]
        torch.testing.assert_close([window.values for window in found], expected)
        assert [window.onset for window in found] == [audio.onset for audio in alone]
        assert [origin.content for origin in origins] == [content_digest(each.path) for each in chosen]


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """In two folders, of several lengths, rates and channels. The last two are stretches of one file."""
    root, recordings = tmp_path_factory.mktemp("uneven"), []
    forms = [(1, 8000, 1), (1, 8000, 1), (1, 8000, 2), (2, 4000, 1), (0.1, 8000, 2), (70, 2000, 1)]
    for number, (seconds, rate, channels) in enumerate(forms):
        (path := root / str(number % 2) / f"{number}.wav").parent.mkdir(exist_ok=True)
        soundfile.write(path, np.random.default_rng(number).uniform(-0.5, 0.5, (int(seconds * rate), channels)), rate)
        recordings.append(Recording(path.name, path, "a", path.name))
    return [*recordings, *(replace(recordings[-1], onset=onset, offset=onset + 1) for onset in (3.0, 5.0))]


def test_a_disk_that_loses_what_is_written_is_named(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(asc.store.packs, "write_index", lambda *_: None)
    with pytest.raises(UserError, match="does not read back"):
        values(recordings, tmp_path / "cache")


def test_large_slices_are_mapped_from_a_file_that_leaves_no_trace(recordings, tmp_path, monkeypatch):
    in_memory, files = values(recordings, tmp_path / "cache"), set(tmp_path.rglob("*"))
    monkeypatch.setattr(asc.features.mapped, "IN_MEMORY_BYTES", 0)
    mapped = values(recordings, tmp_path / "cache")
    assert torch.equal(mapped, in_memory)
    assert not mapped.untyped_storage().resizable()
    assert {path for path in tmp_path.rglob("*") if path.is_file()} <= files


def test_swapped_folders_whose_files_agree_in_name_size_and_dates(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
    recordings = [noise(tmp_path / name / "1.wav", seed) for seed, name in enumerate("ab")]
    stat = Path.stat

    def in_one_tick(path, **options):  # as after unpacking an archive
        return os.stat_result(tuple(stat(path, **options)), {"st_mtime_ns": 0, "st_ctime_ns": 0})

    monkeypatch.setattr(Path, "stat", in_one_tick)
    before = values(recordings, tmp_path / "cache")
    for old, new in ("ac", "ba", "cb"):
        (tmp_path / old).rename(tmp_path / new)
    assert torch.equal(values(recordings, tmp_path / "cache"), before.flip(0))


def test_slices_of_a_file_that_changes_meanwhile_never_pass_for_its_new_bytes(recordings, tmp_path, monkeypatch):
    cut = Extractor.cut

    def cut_then_change(extractor, stream):
        yield from cut(extractor, stream)
        noise(recordings[0].path, seed=9)

    monkeypatch.setattr(Extractor, "cut", cut_then_change)
    _, [origin] = load_slices(recordings[:1], EXTRACTOR, tmp_path / "cache")
    assert origin.content != content_digest(recordings[0].path)


@pytest.mark.parametrize("name", ["features/spectral.py", "audio/stream.py"])
def test_a_change_in_code_beneath_the_front_end_renews_the_features(recordings, tmp_path, monkeypatch, name):
    source = shutil.copytree(asc.code_version.PACKAGE, tmp_path / "asc", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(asc.code_version, "PACKAGE", source)
    monkeypatch.setattr(asc.store.packs, "source_digest", asc.store.packs.source_digest.__wrapped__)
    values(recordings, tmp_path / "cache")
    (source / name).write_text("changed")
    values(recordings, tmp_path / "cache")
    assert len(entries(tmp_path / "cache")) == 2


def test_a_faulty_recording_that_is_set_aside_stops_nothing(recordings, tmp_path):
    recordings[0].path.write_text("not audio")
    slices, _ = load_slices(recordings[3:], EXTRACTOR, tmp_path / "cache", aside=recordings[:3])
    assert len(slices.layouts) == 3

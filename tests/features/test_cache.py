import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from asc.data.recording import Recording
from asc.errors import UserError
from asc.features.cache import load_entries
from asc.features.extractor import Extractor
from asc.features.mel import Mel

EXTRACTOR = Extractor(Mel(sample_rate=8000, hop=160, n_bands=10))


def noise(path, seed):
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.5, 0.5, (8000, 2)), 8000)
    return Recording(path.name, path, "a", path.name)


def values(recordings, cache, extractor=EXTRACTOR):
    return torch.cat([entry.windows[0].values for entry in load_entries(recordings, extractor, cache)])


def entries(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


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
    assert torch.equal(values(recordings, tmp_path / "cache")[0], before[1])


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-4], lambda data: data[:-3] + b"bad"])
def test_a_damaged_entry_is_redone(recordings, tmp_path, damage):
    clean = values(recordings, tmp_path / "cache")
    for path in entries(tmp_path / "cache"):
        path.write_bytes(damage(path.read_bytes()))
    assert torch.equal(values(recordings, tmp_path / "cache"), clean)


def test_a_full_disk_leaves_no_torn_entry(recordings, tmp_path, monkeypatch):
    def write_half(path, data):
        with path.open("wb") as stream:
            stream.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        values(recordings, tmp_path / "cache")
    assert entries(tmp_path / "cache") == []


def test_jobs_fill_one_cache_together(recordings, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: values(recordings, tmp_path / "cache"), range(3)))
    assert all(torch.equal(result, values(recordings, tmp_path / "alone")) for result in results)
    assert len(entries(tmp_path / "cache")) == len(recordings)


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
        load_entries(recordings, Extractor(Mel(), frame_seconds=0.02), tmp_path / "cache")

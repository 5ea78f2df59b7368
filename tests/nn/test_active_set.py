import pytest
from numba.core.caching import CacheImpl

from asc.nn.active_set import kernel


def halved(value):
    return value / 2


def test_a_kernel_runs_where_numba_has_no_folder_for_its_cache(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    compiled = kernel(halved)
    assert (compiled(3.0), compiled.stats.cache_path) == (pytest.approx(1.5), None)

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "ASC_TEST_DATA" not in os.environ:
        pytest.skip("ASC_TEST_DATA is not set")
    return Path(os.environ["ASC_TEST_DATA"]).resolve()


@pytest.fixture
def browser_page():
    """A Chromium page. The test fails if a script on it raises, or if it asks the network for anything."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("pageerror", faults.append)
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        yield page
    assert not faults

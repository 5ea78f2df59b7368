import os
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

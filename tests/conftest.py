import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.standin import QUICK_RETRIES, refusing_url

pytest_plugins = ["tests.browser", "tests.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("FIELDCAST_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """Real forecasts, observations and terrain, whose licences keep them out of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("no real data: set FIELDCAST_TEST_DATA to a folder that holds cases/ and samples/")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def no_outside_hosts():
    """No test, and no process that one starts, can reach a real archive."""
    with refusing_url() as url, pytest.MonkeyPatch.context() as patch:
        closed = {"FIELDCAST_GFS_MIRRORS": url, "FIELDCAST_HRRR_MIRRORS": url, "FIELDCAST_DEM_URL": "off"}
        for name, value in (QUICK_RETRIES | closed).items():
            patch.setenv(name, value)
        patch.delenv("FIELDCAST_STORE", raising=False)
        yield

import pytest

from fieldcast.store.opening import open_store
from tests.standin import QUICK_RETRIES, refusing_url


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture
def samples(real_data):
    return real_data / "samples" / "stations"


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test can reach a real network."""
    with refusing_url() as url:
        addresses = {"FIELDCAST_IEM_URL": url, "FIELDCAST_SENSLOG_URL": url, "FIELDCAST_DEM_URL": "off"}
        for name, value in (QUICK_RETRIES | addresses).items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("FIELDCAST_SENSLOG_PASSWORD", raising=False)
        yield

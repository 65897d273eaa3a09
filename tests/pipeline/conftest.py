import pytest

from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.opening import open_store


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture(scope="session")
def valley(tmp_path_factory):
    """A simulated region with GRIB files and enough history to train on. Tests that change it take a copy."""
    return write_simulated_region(tmp_path_factory.mktemp("valley"), days=9, leads=12, cells=24, stations=12)

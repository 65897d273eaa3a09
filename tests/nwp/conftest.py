import pytest

from fieldcast.nwp.runs import ingest
from fieldcast.nwp.stored import StoredRun
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.opening import open_store
from tests.nwp.sampled import station_rows
from tests.standin import QUICK_RETRIES, StandIn, refusing_url


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture
def samples(real_data):
    return real_data / "samples"


@pytest.fixture
def read(store):
    """Ingest a run, and give its record and its values at the region's stations."""

    def read(region, init_time):
        run = StoredRun.model_validate_json(store.get(ingest(region, store, init_time)))
        return run, station_rows(region, store, [run], read_station_list(region))

    return read


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test can reach the real archives."""
    with refusing_url() as first, refusing_url() as second:
        mirrors = {f"FIELDCAST_{model}_MIRRORS": f"{first},{second}" for model in ("GFS", "HRRR")}
        for name, value in (QUICK_RETRIES | mirrors).items():
            monkeypatch.setenv(name, value)
        yield first


@pytest.fixture
def host(monkeypatch, offline):
    """The only mirror of both models."""
    with StandIn() as host:
        for model in ("GFS", "HRRR"):
            monkeypatch.setenv(f"FIELDCAST_{model}_MIRRORS", host.url)
        yield host

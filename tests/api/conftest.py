import json
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import httpx
import pytest

from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast.store.opening import open_store, store_at
from fieldcast_services import forecast
from fieldcast_services.api.server import serving
from fieldcast_services.api.settings import ApiSettings

MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=1+1/2"
TOKEN = "0123456789abcdef0123"
POINT = {"latitude": 36.6, "longitude": -84.2}


@contextmanager
def client_of(store, **settings):
    """A client of a real server on a free loopback port."""
    chosen = ApiSettings.given(port=0, refresh=timedelta(seconds=0.05), **settings)
    with (
        serving(store_at(store), chosen) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        client.get("/healthz")
        yield client


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda store, **settings: servers.enter_context(client_of(store, **settings))


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture(scope="session")
def hills(tmp_path_factory):
    """The pipeline's last two forecasts of a simulated region, in store/, and the last as files, in out/."""
    folder = tmp_path_factory.mktemp("hills")
    targets = ["temperature", "wind_speed"]
    file = write_simulated_region(folder, name="hills", days=5, leads=26, cells=270, targets=targets, fields=4)
    for name in ("stations.csv", "observations.csv"):
        (folder / name).write_text((folder / name).read_text().replace("SIM01", MARKUP).replace("SIM02", FORMULA))
    fields = json.loads((folder / "fields.geojson").read_text())
    fields["features"][0]["id"], fields["features"][1]["id"] = MARKUP, FORMULA
    (folder / "fields.geojson").write_text(json.dumps(fields))
    forecast(file, run=LAST_RUN - timedelta(days=1), store=folder / "store")
    forecast(file, store=folder / "store", output=folder / "out")
    return folder


@pytest.fixture(scope="session")
def api(hills):
    with client_of(hills / "store") as client:
        yield client


def ok(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()


def refused(reply, status):
    assert (reply.status_code, reply.json()["error"]) == (status, True), reply.text
    return reply.json()["reason"]

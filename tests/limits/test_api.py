"""Requests that ask for too much. One server takes them all, and must still answer afterwards."""

import resource
import socket
from contextlib import ExitStack, suppress

import httpx
import pytest

from fieldcast.store.opening import open_store
from fieldcast_services.api import server
from fieldcast_services.api.downloads import MOST_ZOOM
from fieldcast_services.api.gate import MAX_ADDRESS_BYTES
from fieldcast_services.api.open_meteo import query
from infra.processes import LOOPBACK, free_port, listens, wait_for
from tests.api.made import INSIDE, hours_ago, publish
from tests.limits.capped import limit, running


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("api"), free_port()
    publish(open_store(folder / "store"), hours_ago(1))
    with running(folder, "serve", "--store", "store", "--port", port) as process:
        wait_for(lambda: listens(port) or not process.is_alive(), "server")
        yield port


@pytest.fixture
def get(port):
    def get(path="/v1/forecast", **parameters):
        address = f"http://{LOOPBACK}:{port}{path}"
        return httpx.get(address, params=INSIDE | {"hourly": "temperature_2m"} | parameters, trust_env=False)

    wait_for(lambda: get().status_code == 200, "forecast")
    yield get
    wait_for(lambda: get().status_code == 200, "forecast")


def reason(reply, status=400):
    assert reply.status_code == status, reply.text
    return reply.json()["reason"]


@limit("An address", MAX_ADDRESS_BYTES)
def test_a_long_address(get):
    assert f"over the limit of {MAX_ADDRESS_BYTES:,} bytes" in reason(get(note="x" * MAX_ADDRESS_BYTES), 414)


@limit("A request's line and headers", server.MAX_HEAD_BYTES)
@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nNote: "], ids=["address", "header"])
def test_a_request_that_never_ends(get, port, start):
    with socket.create_connection((LOOPBACK, port), timeout=60) as connection:
        connection.sendall(start)
        with suppress(ConnectionError):
            for _ in range(2000):
                connection.sendall(b"x" * 2**20)
        assert f"over the limit of {server.MAX_HEAD_BYTES:,} bytes".encode() in connection.recv(1000)


@limit("Points in a request", query.MOST_POINTS)
def test_many_points(get):
    many = query.MOST_POINTS + 1
    assert f"at most {query.MOST_POINTS} items" in reason(get(latitude=[49.05] * many, longitude=[16.1] * many))
    points = ",".join(["(16.1 49.05)"] * many)
    assert f"up to {query.MOST_POINTS} points" in reason(
        get("/edr/collections/r/position", coords=f"MULTIPOINT({points})")
    )


@limit("Variables in a request", query.MOST_VARIABLES)
def test_many_variables(get):
    assert f"at most {query.MOST_VARIABLES} items" in reason(
        get(hourly=["temperature_2m"] * (query.MOST_VARIABLES + 1))
    )


@limit("Days in a request", query.MOST_PAST_DAYS, query.MOST_FORECAST_DAYS)
def test_many_days(get):
    past, ahead = query.MOST_PAST_DAYS, query.MOST_FORECAST_DAYS
    assert f"less than or equal to {past}" in reason(get(past_days=past + 1))
    assert f"less than or equal to {ahead}" in reason(get(forecast_days=ahead + 1))
    assert f"within {past + ahead} days" in reason(get(start_date="1901-01-01", end_date="2199-01-01"))


@limit("A tile's zoom", MOST_ZOOM)
def test_a_deep_zoom(get):
    route = next(path for path in get("/openapi.json").json()["paths"] if "hill_shade" in path)
    tile = route.format(region="r", run="latest", z=MOST_ZOOM + 1, x=0, y=0)
    assert f"less than or equal to {MOST_ZOOM}" in reason(get(tile))


@limit("Connections at once", server.MOST_CONNECTIONS)
def test_many_connections(get, port):
    files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files[1], files[1]))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, files)
        for _ in range(server.MOST_CONNECTIONS):
            held.enter_context(socket.create_connection((LOOPBACK, port)))
        wait_for(lambda: get().status_code == 503, "refusal")

from concurrent.futures import ThreadPoolExecutor

import pytest

from fieldcast.common import web
from fieldcast.errors import InputError, SourceUnavailableError
from tests.standin import QUICK_RETRIES, StandIn, refusing_url

BODY = bytes(range(256)) * 40


@pytest.fixture
def host(monkeypatch):
    for name, value in (QUICK_RETRIES | {"FIELDCAST_HTTP_STALL_S": "0.4"}).items():
        monkeypatch.setenv(name, value)
    with StandIn({"/file": BODY}) as host:
        yield host


@pytest.mark.parametrize("fault", ["302", "429", "html", "503", "cut", "stall", "trickle"])
def test_a_passing_fault_is_retried_and_leaves_no_trace_in_the_body(host, fault):
    host.fail(fault, times=1)
    assert web.fetch(f"{host.url}/file") == BODY
    host.fail(fault, times=1)
    assert web.fetch(f"{host.url}/file", span=(100, 9000)) == BODY[100:9000]


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ("302", "throttle", 3),
        ("html", "web page", 3),
        ("503", "503", 3),
        ("cut", "broke off", 3),
        ("404", "404", 1),
        ("401", "401", 1),
        ("301", "pointing to .*/elsewhere", 1),
    ],
)
def test_a_lasting_fault_is_named_without_secrets(host, fault, cause, requests):
    host.fail(fault)
    with pytest.raises(SourceUnavailableError, match=cause) as caught:
        web.fetch(f"{host.url.replace('//', '//me:secret@')}/file", params={"token": "secret"})
    assert "secret" not in str(caught.value)
    assert len(host.requests) == requests


def test_ranges_that_are_ignored_or_past_the_end_are_refused(host):
    assert web.fetch(f"{host.url}/file", span=(10_000, None)) == BODY[10_000:]
    with pytest.raises(web.RangeError):
        web.fetch(f"{host.url}/file", span=(len(BODY), None))
    host.fail("ignore_range")
    with pytest.raises(web.RangeError):
        web.fetch(f"{host.url}/file", span=(0, 10))


def test_an_oversized_body_is_refused(host):
    with pytest.raises(SourceUnavailableError, match="limit of 1,000 bytes"):
        web.fetch(f"{host.url}/file", max_bytes=1000)


def test_a_host_that_takes_no_connection_is_unreachable():
    with refusing_url() as url, pytest.raises(web.UnreachableError, match=r"cannot connect to 127\.0\.0\.1"):
        web.fetch(url)


def test_threads_together_keep_a_hosts_rate_limit(host, monkeypatch):
    monkeypatch.setenv("FIELDCAST_HTTP_REQUESTS_PER_MINUTE", f'{{"127.0.0.1:{host.server_port}": 1200}}')
    start = web.time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(web.fetch, [f"{host.url}/file"] * 8))
    arrivals = sorted(request.time - start for request in host.requests)
    assert all(arrival >= 0.05 * turn for turn, arrival in enumerate(arrivals))


def test_retry_after_is_honoured(host):
    host.fail("429", times=1, headers={"Retry-After": "1"})
    assert web.fetch(f"{host.url}/file") == BODY
    assert host.requests[1].time - host.requests[0].time >= 1


def test_a_wrong_setting_is_named(host, monkeypatch):
    monkeypatch.setenv("FIELDCAST_HTTP_ATTEMPTS", "many")
    with pytest.raises(InputError, match="FIELDCAST_HTTP_ATTEMPTS"):
        web.fetch(f"{host.url}/file")

"""`fieldcast run`, as a user starts it."""

import signal
from datetime import UTC, datetime, timedelta

import httpx

from fieldcast.issuing.manifests import latest_manifest, manifest_key, published
from fieldcast.store.opening import open_store
from fieldcast_services import forecast
from infra.deployment import FIELDCAST
from infra.processes import LOOPBACK, Process, free_port
from tests.services.conftest import QUICK
from tests.services.feeding import Feed


def test_it_issues_each_run_catches_up_after_a_stop_and_prunes_only_maps(tmp_path):
    feed = Feed(tmp_path / "regions/hills", history=6, days=10)
    (broken := Feed(tmp_path / "regions/broken", days=1)).file.with_name("stations.csv").write_text("nonsense")
    store, port, api = open_store(tmp_path / "store"), free_port(), free_port()
    command = [*FIELDCAST, "run", tmp_path / "regions", "--store", store.location, "--port", str(api)]
    process = Process(command, tmp_path / "run.log", QUICK | {"FIELDCAST_MONITOR_PORT": str(port)})

    def wait_for_runs(times):
        runs = lambda: [key.init_time for key in published(store, "hills", None, datetime.now(UTC))]  # noqa: E731
        process.wait_until(lambda: runs() == times, f"forecasts of {times}")

    process.launch()
    try:
        wait_for_runs(feed.arrived[5:])
        first = latest_manifest(store, "hills")
        feed.arrive()
        wait_for_runs(feed.arrived[5:])
        assert httpx.get(f"http://{LOOPBACK}:{port}/readyz", trust_env=False).is_success
        served = lambda: httpx.get(f"http://{LOOPBACK}:{api}/v1/regions/hills/runs", trust_env=False).json()  # noqa: E731
        process.wait_until(lambda: isinstance(runs := served(), list) and len(runs) == 2, "both runs in the API")
        assert process.stop(signal.SIGINT) == 0

        aged = first.model_copy(update={"published_at": first.published_at - timedelta(days=15)})
        store.delete(manifest_key(first))
        store.record(manifest_key(first), aged)
        before = set(store.keys("hills")) - set(store.keys("hills/polls"))
        feed.arrive(), feed.arrive(), feed.arrive()
        process.launch()
        wait_for_runs(feed.arrived[5:])
        assert process.stop() == 0
    finally:
        process.kill()

    maps = [first.picture, *(each.file for each in first.maps)]
    assert {key for key in before - set(store.keys("hills")) if not key.endswith(".json")} == {ref.key for ref in maps}
    assert {key.split("/")[1] for key in before - set(store.keys("hills"))} == {"maps"}
    assert first.model_version
    assert len(store.keys("hills/models/promotions")) > 1
    assert str(broken.file.with_name("stations.csv")) in process.log.read_text()
    assert "Traceback" not in process.log.read_text()

    forecast(feed.file, run=first.init_time, store=store, output=tmp_path / "again")
    assert (tmp_path / "again/map.png").read_bytes() == store.get(first.picture)

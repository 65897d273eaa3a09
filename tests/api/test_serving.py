"""Access, outages, limits, and the command."""

import math
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import numpy as np
import pandas as pd
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from pydantic import SecretStr
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from fieldcast.errors import InputError
from fieldcast.issuing.manifests import manifest_key
from fieldcast.serving.cache import if_warm
from fieldcast.serving.reader import Reader
from fieldcast.stations.health import station_health
from fieldcast.store.opening import FORMAT_KEY, open_store
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.settings import GridSettings
from fieldcast_schemas.alerts import AlertLog
from fieldcast_services import serve as serve_command
from infra.deployment import FIELDCAST
from infra.processes import LOOPBACK, Process, free_port, wait_for
from tests.api.conftest import POINT, TOKEN, ok, refused
from tests.api.made import BOX, HOUR, INSIDE, alert, hours_ago, publish
from tests.standin import refusing_url

TEMPERATURE = INSIDE | {"hourly": "temperature_2m"}
REAL = {"region": "hills", "collection": "hills", "run": "latest", "layer": "temperature", "band": 1}


def test_schemathesis_finds_no_server_error_and_replies_match_the_document(api, monkeypatch):
    monkeypatch.setenv("NO_PROXY", LOOPBACK)
    answered = set()
    for operation in (
        each.ok() for each in schemathesis.openapi.from_url(f"{api.base_url}openapi.json").get_all_operations()
    ):
        modes = schemathesis.GenerationMode

        @settings(max_examples=20, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(modes.POSITIVE) | operation.as_strategy(modes.NEGATIVE))
        def probe(case):
            checks = [not_a_server_error, response_schema_conformance]
            case.call_and_validate(checks=checks)
            # Made-up names and places end at the first check, so try the rest with real ones too.
            case.path_parameters = {name: REAL.get(name, value) for name, value in case.path_parameters.items()}
            real = POINT | {"coords": "POINT(-84.2 36.6)", "hourly": "temperature_2m", "daily": "night_minimum"}
            case.query = {name: value for name, value in case.query.items() if name != "region"} | real
            if case.call_and_validate(checks=checks).status_code == 200:
                answered.add(case.path)

        probe()
    assert len(answered) >= 15


def test_an_empty_store_says_so_stays_untouched_and_shows_its_first_forecast(serve, tmp_path):
    api = serve(tmp_path / "absent")

    assert "Nothing is published yet" in refused(api.get("/v1/forecast", params=INSIDE), 404)
    assert ok(api.get("/v1/regions")) == ok(api.get("/edr/collections"))["collections"] == []
    assert api.get("/readyz").is_success
    assert not (tmp_path / "absent").exists()

    store = open_store(tmp_path / "absent")
    for age, level in ((2, 10), (1, 20)):
        publish(store, hours_ago(age), level=level)
        now = lambda: api.get("/v1/forecast", params=INSIDE | {"current": "temperature_2m"}).json().get("current", {})  # noqa: E731
        wait_for(lambda level=level, now=now: now().get("temperature_2m", 0) > level, "the new forecast", 10)


def test_a_store_that_is_emptied_and_filled_again_shows_nothing_of_its_old_forecast(serve, store):
    run, api, seen = hours_ago(1), serve(store.root), []
    for level in (10, 20):
        publish(open_store(store.root), run, level=level)
        wait_for(lambda: api.get("/v1/regions").json(), "the forecast", 10)
        files = [api.get(f"/v1/regions/r/runs/latest/files/{name}") for name in ("stations.csv", "temperature.nc")]
        seen += [each for file in files for each in (file.raise_for_status().content, file.headers["ETag"])]
        assert ok(api.get("/v1/regions/r/point", params=INSIDE))["layers"]["temperature"]["value"][0] == level + 1
        shutil.rmtree(store.root)
        wait_for(lambda: api.get("/v1/regions").json() == [], "the empty store", 10)
    assert len(set(seen)) == len(seen)


def test_an_outage_is_bridged_from_the_cache_then_named_and_then_over(serve, store):
    publish(store, hours_ago(1))
    patient, strict = serve(store.root, outage_grace=HOUR), serve(store.root, outage_grace=timedelta(0))
    before = ok(patient.get("/v1/regions/r/point", params=INSIDE))

    # A link to itself fails every read, as a lost mount does.
    away = store.root.rename(store.root.with_name("away"))
    store.root.symlink_to(store.root)
    wait_for(lambda: strict.get("/readyz").status_code == patient.get("/readyz").status_code == 503, "the outage", 10)
    reply = strict.get("/v1/forecast", params=TEMPERATURE)
    assert "cannot be read" in refused(reply, 503)
    assert reply.headers["Retry-After"]
    assert store.location not in reply.text
    assert strict.get("/healthz").is_success
    assert ok(patient.get("/v1/regions"))
    refused(patient.get("/v1/regions/r/runs/latest/files/stations.csv"), 503)

    store.root.unlink()
    away.rename(store.root)
    wait_for(lambda: strict.get("/v1/regions/r/point", params=INSIDE).json() == before, "the same values", 10)


def test_a_garbled_format_file_is_an_outage_and_does_not_end_the_looks_for_new_forecasts(serve, store):
    api, file = serve(store), store.root / FORMAT_KEY
    sound = file.read_bytes()

    file.write_text("{")
    wait_for(lambda: api.get("/readyz").status_code == 503, "the outage", 10)
    file.write_bytes(sound)
    publish(store, hours_ago(1))

    wait_for(lambda: api.get("/v1/regions/r").is_success, "the new forecast", 10)


def test_it_reads_from_s3_and_starts_even_where_s3_is_out(serve, bucket, monkeypatch):
    publish(open_store(bucket), hours_ago(1), level=10)
    assert (
        11 in ok(serve(bucket).get("/v1/forecast", params=TEMPERATURE | {"past_days": 1}))["hourly"]["temperature_2m"]
    )

    with refusing_url() as nowhere:
        monkeypatch.setenv("FIELDCAST_S3_ENDPOINT", nowhere)
        assert "cannot be read" in refused(serve(bucket).get("/v1/forecast", params=TEMPERATURE), 503)


def test_pruned_and_damaged_files_are_named_and_harm_no_other_region(serve, store):
    store.delete(publish(store, hours_ago(1), region="pruned", level=1).maps[0].file.key)
    (store.root / publish(store, hours_ago(1), region="damaged", level=20).maps[0].file.key).write_bytes(b"x")
    (store.root / manifest_key(publish(store, hours_ago(1), region="garbled"))).write_text("{")
    publish(store, hours_ago(1), region="sound", level=40)
    api = serve(store)

    pruned, damaged, garbled, sound = (
        api.get("/v1/forecast", params=TEMPERATURE | {"region": name})
        for name in ("pruned", "damaged", "garbled", "sound")
    )
    assert "gone from the store" in refused(pruned, 410)
    assert "damaged" in refused(damaged, 502)
    assert "no region 'garbled'" in refused(garbled, 404)
    assert 41 in ok(sound)["hourly"]["temperature_2m"]


def test_memory_and_disk_stay_within_their_bounds_while_threads_read_many_regions(store, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for level in range(12):
        publish(store, hours_ago(1), region=f"r{level}", level=10 * level, leads=10, resolution=100)
    reader = Reader(store, memory_bytes=300_000, disk_bytes=16 * 10**6, outage_grace=HOUR)
    reader.catalogue.refresh()

    def read(level):
        place = reader.locate(49.05, 16.1, f"r{level}")
        latest = place.latest.forecast
        return reader.series(place, reader.timeline(latest), latest.layer("temperature"), "value") - 10 * level

    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(read, [*range(12)] * 4))

    np.testing.assert_array_equal(found, [range(1, 11)] * 48)
    assert 0 < reader.memory.bytes <= 300_000
    assert 0 < len(list(scratch.iterdir())) <= 3


def test_a_day_of_hourly_runs_fits_a_cache_of_twice_the_bytes_that_are_asked_of_it(store):
    noise = lambda grid: np.random.default_rng(0).uniform(0, 15, grid.shape)  # noqa: E731
    for age in range(24):
        publish(store, hours_ago(age), leads=8, level=100 * age, resolution=60, field=noise)
    cells, hours = math.prod(grid_for(GridSettings(bbox=BOX, resolution=60)).shape), 23 + 8
    reader = Reader(store, memory_bytes=2 * 2 * cells * hours, disk_bytes=10**9, outage_grace=HOUR)
    reader.catalogue.refresh()
    place = reader.locate(49.05, 16.1)
    latest = place.latest.forecast
    asked = place, reader.timeline(latest, hours_ago(24)), latest.layer("temperature"), "value"

    first = reader.series(*asked)

    np.testing.assert_array_equal(if_warm(reader.series, *asked), first)
    assert (first // 100).tolist() == [*range(23, 0, -1), *[0] * 8]


def test_only_alerts_that_have_not_lapsed_are_listed(serve, store):
    standing = [alert("north", hours_ago(-5)), alert("south", hours_ago(1))]
    log = store.put("r/alerts/a", ".json", AlertLog(standing=standing, sent=[]).model_dump_json().encode())
    publish(store, hours_ago(8), leads=24, alerts=log)
    assert [each["id"] for each in ok(serve(store).get("/v1/regions/r/alerts"))] == [standing[0].id]


def test_a_station_is_faulty_when_one_of_its_sensors_is_often_rejected():
    times = pd.date_range("2024-04-20", periods=24, freq="h", tz="UTC")
    keys = pd.MultiIndex.from_product([["sound", "stuck", "gone"], ["temperature", "wind_speed"], times])
    rows = keys.to_frame(index=False, name=["station", "variable", "time"]).assign(flag="good", reason="")
    rows.loc[rows.query("station == 'stuck' and variable == 'wind_speed'").index[-8:], ["flag", "reason"]] = (
        "failure",
        "stuck",
    )
    rows.loc[3, ["flag", "reason"]] = "warning", "spike"
    rows = rows[(rows["station"] != "gone") | (rows["time"] < times[18])]
    sites = pd.DataFrame(0.0, ["sound", "stuck", "gone", "new"], ["lat", "lon", "elevation"])

    health = station_health(sites, rows)

    assert health["status"].tolist() == ["reporting", "faulty", "silent", "silent"]
    assert health["rejected"].tolist() == [1, 8, 0, 0]
    assert station_health(sites, rows[:0])["status"].tolist() == ["silent"] * 4


def test_with_a_token_no_data_is_open_but_the_page_and_the_health_checks_are(serve, hills):
    api = serve(hills / "store", token=SecretStr(TOKEN))
    document = ok(api.get("/openapi.json"))

    for path in [*document["paths"], "/v1/session", "/edr/"]:
        assert "token" in refused(api.get(path.format_map(REAL | dict.fromkeys(("name", "station", *"xyz"), 0))), 401)
    refused(api.get("/v1/regions", headers={"Authorization": "Bearer wrong"}), 401)
    refused(api.get("/v1/regions", params={"apikey": "žluť"}), 401)
    assert all(api.get(path).is_success for path in ("/", "/docs", "/healthz", "/readyz", "/page/main.js"))
    assert ok(api.get("/v1/forecast", params=POINT | {"apikey": TOKEN}))
    reply = api.get("/v1/regions", headers={"Authorization": f"Bearer {TOKEN}", "Origin": "https://farm.example"})
    assert (len(ok(reply)), reply.headers["Access-Control-Allow-Origin"]) == (1, "*")


def test_by_default_it_is_read_only_and_shut_to_pages_of_other_hosts(api):
    assert "localhost" in refused(api.get("/v1/regions", headers={"Host": "farm.example"}), 403)
    assert ok(api.get("/v1/regions", headers={"Host": "localhost:8000"}))
    assert (
        "Access-Control-Allow-Origin" not in api.get("/v1/regions", headers={"Origin": "https://farm.example"}).headers
    )
    for method in ("POST", "PUT", "DELETE"):
        refused(api.request(method, "/v1/regions/hills"), 405)
    assert "8,192 bytes" in refused(api.get("/v1/forecast", params={"hourly": "a" * 9000}), 414)
    refused(api.get("/v1/regions/hills/runs/latest/files/..%2F..%2Fformat.json"), 404)


@pytest.mark.parametrize(
    ("variables", "options", "cause"),
    [
        ({}, {"host": "0.0.0.0"}, "Set FIELDCAST_API_TOKEN, or pass --public"),
        ({"FIELDCAST_API_HOST": "::"}, {}, "Set FIELDCAST_API_TOKEN, or pass --public"),
        ({"FIELDCAST_API_TOKEN": "short"}, {}, "FIELDCAST_API_TOKEN: use 16 or more"),
        ({"FIELDCAST_API_TOKEN": TOKEN}, {"public": True}, "choose one"),
    ],
)
def test_it_refuses_to_start_where_it_would_share_places_by_accident(store, monkeypatch, variables, options, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=cause):
        serve_command(store, **options)


def test_a_port_in_use_is_named(api, store):
    with pytest.raises(InputError, match="choose another --host or --port"):
        serve_command(store, port=api.base_url.port)


def test_the_command_serves_until_it_is_stopped_and_leaves_no_scratch_files(hills, tmp_path):
    port, watched, scratch = free_port(), free_port(), tmp_path / "scratch"
    scratch.mkdir()
    variables = {"TMPDIR": str(scratch), "FIELDCAST_MONITOR_PORT": str(watched), "FIELDCAST_API_TOKEN": TOKEN}
    process = Process(
        [*FIELDCAST, "serve", "--store", hills / "store", "--port", str(port)], tmp_path / "log", variables
    )
    process.launch()
    try:
        process.wait_until(lambda: f"http://{LOOPBACK}:{port}/" in process.log.read_text(), "the address")
        with httpx.Client(trust_env=False, timeout=60) as client:
            query = POINT | {"hourly": "temperature_2m", "apikey": TOKEN}
            assert ok(client.get(f"http://{LOOPBACK}:{port}/v1/forecast", params=query))["fieldcast"]["simulated"]
            metrics = client.get(f"http://{LOOPBACK}:{watched}/metrics").text
        assert 'fieldcast_api_request_seconds_count{status="200"} 1.0' in metrics
        assert any(scratch.iterdir())
        assert process.stop(signal.SIGINT) == 0
    finally:
        process.kill()
    assert not any(scratch.iterdir())
    assert TOKEN not in process.log.read_text()

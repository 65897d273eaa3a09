"""`make up`, `run`, the services and the runbook, typed as the pages give them, on real Kafka and S3."""

import json
import os
import random
import secrets

import httpx
import pytest
from rasterio.io import MemoryFile

from fieldcast.issuing.announcement import announcement
from fieldcast.issuing.manifests import latest_manifest
from fieldcast.simulation.region import write_simulated_region
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.messages import FeaturesReady, ForecastPublished
from fieldcast_services import forecast
from fieldcast_services.commands.dead_letters import list_letters
from fieldcast_services.commands.topics import create_topics
from fieldcast_services.runtime.catalogue import SERVICES
from infra.install import rclone
from infra.processes import LOOPBACK, is_free, wait_for
from infra.servers import USER
from infra.stack import Stack
from tests.api.conftest import POINT, client_of
from tests.api.made import hours_ago, publish
from tests.manual.pages import runs
from tests.manual.terminal import says
from tests.servers import point_at
from tests.services import wire
from tests.services.conftest import QUICK
from tests.services.feeding import Feed
from tests.standin import StandIn
from tests.stations.servers import SensLog


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Services that a block starts keep their own ports for metrics, on an address of this test's."""
    point_at(monkeypatch, (), QUICK | {"FIELDCAST_MONITOR_HOST": f"127.0.2.{random.randint(1, 254)}"})


@pytest.fixture
def receiver():
    with StandIn({"/frost": b"ok"}) as host:
        yield host


@runs(
    block="subscribing.md: make up",
    fetch="subscribing.md: Minio",
    verify="sinks.md: standardwebhooks",
    again="services.md: make down",
)
def test_the_local_stack_gives_a_subscriber_a_forecast_a_map_and_alerts(
    terminal, receiver, monkeypatch, request, block, fetch, verify, again
):
    point_at(monkeypatch, ("FIELDCAST_KAFKA_", "FIELDCAST_S3_"), {})
    (stack := Stack(terminal.folder)).variables()
    with stack.env_file.open("a") as file:
        file.write(f"FIELDCAST_WEBHOOK_URL={receiver.url}/frost\nFIELDCAST_WEBHOOK_SECRET={secrets.token_hex(32)}\n")
    point_at(monkeypatch, (), variables := stack.variables())
    request.addfinalizer(lambda: stack.down(docker=False))

    says(terminal.start(block), "°C")

    address = f"http://{LOOPBACK}:{variables['STACK_API_PORT']}/v1/regions"
    assert httpx.get(address, trust_env=False).status_code == 401
    assert httpx.get(address, params={"apikey": variables["FIELDCAST_API_TOKEN"]}, trust_env=False).status_code == 200
    message = json.loads(wire.read(ForecastPublished)[0].value)
    with MemoryFile(terminal.python(fetch, forecast=message)["data"]) as file, file.open() as raster:
        assert [*raster.descriptions] == message["valid_times"]
    frosts = wait_for(lambda: [each for each in receiver.requests if b'"frost"' in each.body], "an alert", seconds=30)
    assert terminal.python(verify, body=frosts[0].body, headers=frosts[0].headers)["alert"]["region"] == "demo"

    assert "has published a forecast" in terminal.run(again)

    assert stack.env_file.stat().st_mode & 0o077 == 0
    assert all(is_free(int(port)) for name, port in variables.items() if name.startswith("STACK_"))
    logs = "".join(log.read_text() for log in terminal.folder.glob(".stack/logs/*"))
    assert logs.count('"stopped"') == len([*SERVICES, "api", "webhook-sink"])
    assert variables["FIELDCAST_KAFKA_PASSWORD"] not in logs and "in the clear" not in logs
    assert [line for line in logs.splitlines() if not line.startswith(("{", "The map is at"))] == []


@runs(block="services.md: fieldcast run")
def test_one_process_publishes_and_serves_a_folder_of_regions(terminal, address, block):
    write_simulated_region(terminal.folder / "regions/hills", name="hills", days=1, cells=None)

    says(terminal.start(block, {"/var/lib/fieldcast": "store"}), "published")

    wait_for(lambda: "hills" in httpx.get(f"{address}/v1/regions").text, "the API to list the region", seconds=30)


@runs(block="sinks.md: FIELDCAST_WEBHOOK_URL")
def test_one_process_posts_its_alerts(terminal, address, receiver, block):
    file = write_simulated_region(terminal.folder, days=1, leads=40, cells=None, last_run=hours_ago(5))
    # Every night is below this.
    file.write_text(file.read_text() + "\n[frost]\nthresholds = [30]\n")

    process = terminal.start(block, {"https://farm.example.org": receiver.url})

    (first, *_) = process.wait_until(lambda: receiver.requests, "alert")
    assert Alert.model_validate_json(first.body).id == first.headers["webhook-id"]


@runs(block="sinks.md: FIELDCAST_SENSLOG_URL")
def test_senslog_gets_both_series(terminal, kafka, store, monkeypatch, block):
    monkeypatch.setenv("FIELDCAST_STORE", store.location)
    create_topics(partitions=1)
    wire.send(announcement(store, publish(store, hours_ago(0), box=None)))
    with SensLog({(101, 340020000): {}}) as platform:
        platform.sensors |= dict.fromkeys((990010001, 990010002), ("Air temperature", "°C"))
        says(terminal.start(block, {"https://senslog.example.org/senslog1": platform.url}), '"done"')

    values, lows = platform.rows[101, 990010001], platform.rows[101, 990010002]
    assert values and lows == {time: value - 1 for time, value in values.items()}


@runs(block="services.md: dead-letters list")
def test_dead_letters_are_mended_discarded_and_replayed(terminal, deploy, block):
    inputs = {"key": "gone", "size": 0, "sha256": ""}
    failing = FeaturesReady(region="r", init_time=hours_ago(4), issue_time=hours_ago(0), inputs=inputs)
    mended = failing.model_copy(update={"revision": 1})
    (terminal.folder / "mended.json").write_text(mended.model_dump_json())
    stage = deploy().add("backbone-inference")
    wire.send((FeaturesReady, "k", b"mend"), (FeaturesReady, "k", b"junk"), failing)
    stage.wait_until(lambda: len(stage.events("dead letter")) == 3, "three letters")
    stage.kill()
    ids = {letter.body: letter.id for letter in list_letters()}

    said = terminal.run(block, {"OTHER_ID": ids["junk"], "ID": ids["mend"]})

    assert all(each in said for each in ids.values()) and list_letters() == []
    bodies = [record.value.decode() for record in wire.read(FeaturesReady)]
    assert (bodies.count(mended.model_dump_json()), bodies.count(failing.model_dump_json()), len(bodies)) == (1, 2, 5)


@pytest.fixture
def remotes(terminal, store, s3_server, monkeypatch):
    """Sets rclone up, and returns what stands for the runbook's two prefixes."""
    (terminal.folder / "bin/rclone").symlink_to(rclone())
    remote = "type = s3\nprovider = SeaweedFS\nendpoint = {}\naccess_key_id = {}\nsecret_access_key = {}\n"
    remote = remote.format(os.environ["FIELDCAST_S3_ENDPOINT"], USER, s3_server.secret)
    (terminal.folder / "rclone.conf").write_text(f"[live]\n{remote}[backup]\n{remote}")
    monkeypatch.setenv("RCLONE_CONFIG", str(terminal.folder / "rclone.conf"))
    prefix = store.location.removeprefix("s3://")
    return {"live:weather/fieldcast": f"live:{prefix}", "backup:weather/fieldcast": f"backup:{prefix}-backup"}


@runs(
    backup="runbook.md: rclone sync",
    restore="runbook.md: rclone copy backup:",
    start="services.md: fieldcast topics",
    look="runbook.md: fieldcast doctor",
)
def test_a_lost_store_is_restored_and_the_services_go_on(
    terminal, deploy, store, remotes, monkeypatch, backup, restore, start, look
):
    feed = Feed(terminal.folder / "regions/hills", days=8, leads=24, history=7)
    saved = forecast(feed.file, store=store)
    terminal.run(backup, remotes)
    feed.arrive()
    lost = forecast(feed.file, store=store)
    services = deploy()
    wire.send(FeaturesReady(**dict(lost) | {"inputs": lost.inputs.model_copy(update={"key": "hills/inputs/gone"})}))
    terminal.type(f"rclone delete {remotes['live:weather/fieldcast']}")
    assert latest_manifest(store, "hills") is None

    # infra/checks runs the lines that stop and start the pods.
    terminal.run(restore, remotes | {"kubectl": ": kubectl"})

    with client_of(store) as api:
        reply = api.get("/v1/regions/hills/point", params=POINT)
        assert reply.status_code == 200 and latest_manifest(store, "hills").init_time == saved.init_time, reply.text
    kafka = os.environ["FIELDCAST_KAFKA_SERVERS"]
    typed = terminal.start(start, {"kafka.example.org:9093": kafka, "s3://weather/fieldcast": store.location})
    for name in SERVICES.keys() - {"gfs-ingest", "publisher"}:
        services.add(name, FIELDCAST_REGIONS=str(feed.file), FIELDCAST_MONITOR_HOST=LOOPBACK)
    (again,) = typed.wait_until(lambda: wire.messages(ForecastPublished), "forecast")
    assert (again.id, again.station_values, again.maps) == (lost.id, lost.station_values, lost.maps)
    (letter,) = wait_for(list_letters, "a dead letter")
    assert "is not in" in letter.cause

    point_at(monkeypatch, ("FIELDCAST_TEST_",), {"FIELDCAST_STORE": store.location})
    said = terminal.run(look, {"/regions": "regions"})
    assert "BEHIND" not in said and "warn  kafka: Dead letters: 1" in said and "ok    hills model" in said

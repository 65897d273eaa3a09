"""`fieldcast doctor`, `status` and `monitor`."""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread

import httpx
import pytest
from aiokafka import AIOKafkaConsumer
from typer.testing import CliRunner

from fieldcast.models.catalogue import listed_versions
from fieldcast.nwp.runs import ingest
from fieldcast.region import load_region
from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast.store.folder import FolderStore
from fieldcast.store.opening import open_store
from fieldcast_schemas.messages import GridsReady
from fieldcast_services import forecast, status
from fieldcast_services.cli.main import app
from fieldcast_services.commands.monitor import monitor
from fieldcast_services.commands.topics import create_topics
from fieldcast_services.diagnosis.variables import GROUPS
from fieldcast_services.runtime import dead_letters
from fieldcast_services.runtime.backlog import Backlog, backlogs
from infra.processes import free_port, listens, wait_for
from infra.servers import Kafka
from tests.nwp.made_grib import region_at
from tests.servers import point_at
from tests.services import wire
from tests.services.published import RUN, publish


@pytest.fixture(autouse=True)
def only_the_products_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("FIELDCAST_TEST_", "FIELDCAST_KAFKA_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A region file, and a store with a model and the forecast of the run before the last."""
    folder = tmp_path_factory.mktemp("trained")
    file = write_simulated_region(folder, days=16, leads=12)
    file.write_text(file.read_text() + '\n[model]\nbackbone = "lightgbm"\n')
    forecast(file, run=LAST_RUN - timedelta(days=1), store=folder / "store")
    return file, folder / "store"


def said(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


def faults(text):
    return dict(re.findall(r"(?m)^((?:FAIL |warn ) .*?): (.*)", text))


def leave_backlog():
    """Three messages for the publisher, of which it has finished one, as a dead letter."""
    wire.send(*[(GridsReady, "r", b"{}")] * 3)
    first = wire.read(GridsReady)[0]

    async def give_up(bus):
        await dead_letters.post(bus, dead_letters.letter_for(first, "publisher", GridsReady.topic, None, "Malformed."))
        group = {"group_id": bus.group("publisher"), "enable_auto_commit": False}
        async with AIOKafkaConsumer(**bus.settings.client_options(), **group) as consumer:
            consumer.assign(partitions := await bus.partitions(GridsReady.topic))
            await consumer.commit({partitions[first.partition]: 1})

    wire.on_bus(give_up)


def test_doctor_finds_a_sound_deployment_sound_and_leaves_its_store_as_it_was(trained):
    file, store = trained
    before = open_store(store).keys("")
    code, text = said("doctor", file, "--store", store)
    assert (code, faults(text)) == (0, {})
    assert "9 listed; the newest reading is of 2025-04-15T16:00" in text
    assert listed_versions(load_region(file), open_store(store))[0].card.version in text
    assert open_store(store).keys("") == before


def test_doctor_names_every_fault_at_once_with_its_remedy(kafka, bucket, tmp_path, monkeypatch):
    file = write_simulated_region(tmp_path, days=1)
    for name in ("observations.csv", "dem.tif"):
        file.with_name(name).unlink()
    next(tmp_path.glob("grib/*")).write_text("<html>")
    monkeypatch.setenv("FIELDCAST_CATCHUP", "3h")
    monkeypatch.setenv("FIELDCAST_S3_SECRET_KEY", "not-the-secret")
    monkeypatch.setenv("FIELDCAST_DEVICE", "tpu")

    code, text = said("doctor", file, "--store", bucket)

    remedies = {
        "FAIL  variables": "did you mean FIELDCAST_CATCH_UP?",
        "FAIL  store": "check FIELDCAST_S3_SECRET_KEY",
        "FAIL  kafka": "run `fieldcast topics`",
        "FAIL  device": "'auto', 'cpu' or 'cuda'",
        "FAIL  simulated runs": "Download it again",
        "FAIL  simulated stations": "No file matches",
        "FAIL  simulated terrain": "mend `dem`",
    }
    assert (code, faults(text).keys()) == (1, remedies.keys())
    assert all(remedy in faults(text)[subject] for subject, remedy in remedies.items()), text
    assert "not-the-secret" not in text


def test_doctor_fails_a_store_that_replaces_objects_and_a_damaged_model(trained, tmp_path, monkeypatch):
    file, store = trained
    assert faults(said("doctor", file, "--store", tmp_path)[1]).keys() == {"warn  simulated model"}
    read, create = FolderStore.read, FolderStore.create
    monkeypatch.setattr(FolderStore, "read", lambda self, key: read(self, key) + b" " * ("/models/files/" in key))
    assert "checksum; restore it" in faults(said("doctor", file, "--store", store)[1])["FAIL  simulated model"]
    monkeypatch.setattr(FolderStore, "create", lambda *given: create(*given) or True)
    assert "If-None-Match" in faults(said("doctor", "--store", store)[1])["FAIL  store"]


def test_doctor_knows_every_group_of_variables():
    root = Path(__file__).parents[2]
    declared = {
        f"{'.'.join(file.relative_to(root).with_suffix('').parts[1:])}:{name}"
        for file in (*root.glob("shared/**/*.py"), *root.glob("services/**/*.py"))
        for name in re.findall(r"(?m)^class (\w+)\(Environment\)", file.read_text())
    }
    # The first is known by each model's prefix, and the second through the sink's, which extends it.
    assert declared - {*GROUPS} == {
        "fieldcast.nwp.mirrors:ArchiveSettings",
        "fieldcast.stations.senslog:SensLogSettings",
    }


def test_status_shows_the_stage_at_which_a_run_stands(trained, tmp_path):
    file, store = trained
    ingest(load_region(file), open_store(store), LAST_RUN)
    rows = dict(re.findall(r"(?m)^  (.*?)  +(.*)", text := said("status", file, "--store", store)[1]))
    assert text.startswith("simulated (SIMULATED)\n")
    assert rows["gfs-ingest"] == "run 2025-04-15T12:00:00Z"
    for stage in ("feature-assembler", "backbone-inference", "knn-superres", "publisher"):
        assert rows[stage] == "run 2025-04-14T12:00:00Z  BEHIND"
    assert rows["next run"] == "due 2025-04-15T16:00:00Z  LATE"
    assert rows["trainer"].startswith("model 20250414T")

    assert said("status", file, "--store", tmp_path / "mistyped")[1].count("no run") == 5
    assert not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize(
    ("settings", "hours"),
    [({}, 6 + 4), ({"cycles": [0], "latency": "5h"}, 24 + 5), ({"path": "grib", "latency": "1h"}, 3 + 1)],
)
def test_the_next_run_is_due_by_the_models_calendar_or_at_the_usual_pace_of_the_files(tmp_path, settings, hours):
    region, store = region_at(tmp_path, [(49, 16)], **settings), open_store(tmp_path / "store")
    for before in (30, 6, 3, 0):
        publish(store, RUN - timedelta(hours=before), region=region.name)
    assert status([region], store=store)[0].next_issue == RUN + timedelta(hours=hours)


def test_what_waits_in_kafka_shows_while_no_worker_runs(kafka, trained, tmp_path, monkeypatch):
    (file, store), stop, port, start = trained, Event(), free_port(), datetime.now(UTC)
    monkeypatch.setenv("FIELDCAST_MONITOR_PORT", str(port))
    monkeypatch.setenv("FIELDCAST_CHECK_INTERVAL", "0.3s")
    regions = [file, region_at(tmp_path, [(49, 16)])]

    def metrics():
        text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text if listens(port) else ""
        return {name: float(value) for name, value in re.findall(r"(?m)^fieldcast_(\S+) (\S+)$", text)}

    (watcher := Thread(target=monitor, args=(regions,), kwargs={"store": store, "stop": stop})).start()
    try:
        wait_for(lambda: metrics().get('monitor_blind{dependency="kafka"}'), "the lack of topics to show", seconds=30)
        create_topics(partitions=2)
        leave_backlog()
        wait_for(lambda: metrics().get('waiting_messages{consumer="publisher"}') == 2, "the backlog", seconds=30)
        wait_for(lambda: metrics().get('dead_letters{consumer="publisher"}') == 1, "the letter", seconds=30)
        shown = metrics()
    finally:
        stop.set()
        watcher.join()

    assert shown['monitor_blind{dependency="store"}'] == shown['waiting_messages{consumer="trainer"}'] == 0
    assert shown['forecast_due_timestamp_seconds{region="simulated"}'] == (LAST_RUN + timedelta(hours=4)).timestamp()
    assert shown['forecast_due_timestamp_seconds{region="test"}'] == pytest.approx(start.timestamp(), abs=10)
    assert 'station_poll_timestamp_seconds{region="test"}' not in shown
    assert re.search(r"publisher +2 +1\n", said("status", file, "--store", store)[1])
    assert faults(said("doctor", "--store", store)[1]).keys() == {"warn  kafka"}
    monkeypatch.chdir(tmp_path)
    assert "set FIELDCAST_STORE" in faults(said("doctor")[1])["FAIL  kafka"]


def test_the_first_look_at_a_new_broker_finds_nothing_waiting(tmp_path, monkeypatch, request):
    request.addfinalizer((broker := Kafka(tmp_path)).kill)
    broker.start()
    point_at(monkeypatch, ("FIELDCAST_KAFKA_",), broker.environment)
    create_topics(partitions=2)

    assert [*backlogs().values()] == [Backlog(waiting=0, dead_letters=0)] * 5

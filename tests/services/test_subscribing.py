"""What a subscriber relies on: the schemas, the public message, the login and the example."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from fieldcast.issuing.announcement import MAX_MESSAGE_BYTES, announcement
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.documents import documents
from fieldcast_schemas.messages import FeaturesReady, ForecastPublished
from fieldcast_services.commands.topics import create_topics
from infra.processes import LOOPBACK, Process
from tests.services import wire
from tests.services.published import publish

ROOT = Path(__file__).parents[2]
EXAMPLE = [sys.executable, ROOT / "examples/subscriber.py"]


@pytest.fixture
def tls(kafka, certificates):
    return {
        "FIELDCAST_KAFKA_SERVERS": f"{LOOPBACK}:{kafka.tls_port}",
        "FIELDCAST_KAFKA_TLS": "true",
        "FIELDCAST_KAFKA_CA_FILE": str(certificates / "ca.pem"),
    }


@pytest.fixture
def announced(kafka, store):
    create_topics(partitions=1)
    wire.send(message := announcement(store, publish(store, region="Horní Lhota")))
    return message


def test_the_schema_files_match_the_code():
    files = {str(path.relative_to(ROOT / "schemas")): path for path in (ROOT / "schemas").rglob("*.json")}
    assert {name: path.read_text("utf-8") for name, path in files.items()} == documents(), "run `make schemas`"


def test_a_record_is_what_the_asyncapi_file_describes(announced, s3_server):
    (record,) = wire.read(ForecastPublished)
    channel = json.loads((ROOT / "schemas/asyncapi.json").read_text())["channels"]["forecasts-v1"]
    described = channel["messages"]["ForecastPublished"]
    schema = json.loads((ROOT / "schemas" / described["payload"]["schema"]["$ref"]).read_text())
    body, headers = json.loads(record.value), {name: value.decode() for name, value in record.headers}

    jsonschema.validate(body, schema)
    jsonschema.validate(headers, described["headers"])
    assert record.topic.endswith(channel["address"])
    assert record.key.decode() == "Horní Lhota"
    assert (headers["ce_id"], headers["ce_source"]) == (body["id"], "/fieldcast/Horn%C3%AD%20Lhota")
    assert [series["value"] for series in body["station_values"]] == [[0.01, 0.02, None], [1.01, 1.02, 1.03]]

    assert body["store"]["endpoint"] == f"http://{LOOPBACK}:{s3_server.port}"
    bucket, key = f"{body['store']['location']}/{body['maps'][0]['file']['key']}".removeprefix("s3://").split("/", 1)
    assert s3_server.client().get_object(bucket, key).read() == b"map"
    assert s3_server.secret.encode() not in record.value


@pytest.mark.parametrize(("stations", "inline"), [(300, True), (600, False), (3000, False)])
def test_station_values_travel_inline_while_they_fit(store, stations, inline):
    message = announcement(store, publish(store, stations=stations, leads=48))

    assert (message.station_values is not None) == inline
    assert len(message.model_dump_json().encode()) <= MAX_MESSAGE_BYTES
    assert from_parquet(store.get(message.stations))["station"].nunique() == stations


def test_the_example_prints_forecasts_over_tls(announced, tls, tmp_path):
    variables = {name: value for name, value in os.environ.items() if name.startswith("FIELDCAST_KAFKA_")}
    example = Process(EXAMPLE, tmp_path / "example.log", variables | tls)
    example.launch()
    try:
        example.wait_until(lambda: " s1 " in example.log.read_text(), "forecast")
    finally:
        example.kill()
    assert "Horní Lhota 2024-04-20T01:00:00Z simulated\n  s0 0.01 °C\n  s1 1.01 °C" in example.log.read_text()


def test_a_subscriber_with_the_wrong_password_is_refused(announced):
    variables = os.environ | {"FIELDCAST_KAFKA_PASSWORD": "not-the-password"}
    ended = subprocess.run(EXAMPLE, env=variables, capture_output=True, text=True, timeout=120)

    assert (ended.returncode, ended.stdout) == (1, "")
    assert "SaslAuthenticationFailed" in ended.stderr


def test_a_service_logs_in_with_scram_over_tls_and_waits_when_it_cannot(deploy, tls):
    stage = deploy("scripted.py", **tls, FIELDCAST_KAFKA_MECHANISM="SCRAM-SHA-512")
    refused = [
        stage.add("backbone-inference", FIELDCAST_KAFKA_PASSWORD="not-the-password"),
        stage.add("backbone-inference", FIELDCAST_KAFKA_CA_FILE=""),
    ]
    admitted = stage.add("backbone-inference")
    inputs = {"key": "nothing", "size": 0, "sha256": ""}
    wire.send(FeaturesReady(region="r", init_time="2024-04-20T00:00Z", issue_time="2024-04-20T04:00Z", inputs=inputs))

    admitted.wait_until(lambda: admitted.events("done"), "the job")
    for replica in refused:
        (waiting, *_) = replica.wait_until(lambda replica=replica: replica.events("waiting"), "a complaint")
        assert "TLS and credentials" in waiting["cause"]
        assert not replica.ready
        assert "not-the-password" not in replica.log.read_text()

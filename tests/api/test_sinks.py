"""Forecasts into SensLog and alerts to a webhook, against stand-ins, on real Kafka and without."""

import json
from base64 import b64encode
from dataclasses import replace
from functools import partial
from threading import Event, Thread

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from fieldcast.errors import InputError, SinkUnavailableError
from fieldcast.issuing.announcement import announcement
from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast.stations.history import stored_readings
from fieldcast.stations.senslog import Session
from fieldcast.store.opening import open_store
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.messages import ForecastPublished, PollDue, StationSeries
from fieldcast_services import run, station_feeder
from fieldcast_services.commands.dead_letters import list_letters, replay
from fieldcast_services.commands.service import service
from fieldcast_services.commands.topics import create_topics
from fieldcast_services.context import Context
from fieldcast_services.runtime.dead_letters import letter_for, post
from fieldcast_services.sinks import senslog, webhook
from infra.processes import wait_for
from tests.api.made import HOUR, alert, hours_ago, publish
from tests.services import published, wire
from tests.services.conftest import deploy  # noqa: F401
from tests.standin import StandIn
from tests.stations.servers import SensLog

SECRET = "whsec_" + b64encode(bytes(range(32))).decode()
VALUE, LOW = 990001, 990002


@pytest.fixture
def receiver(monkeypatch):
    with StandIn({"/hook/secret-path": b"ok"}) as host:
        monkeypatch.setenv("FIELDCAST_WEBHOOK_URL", f"{host.url}/hook/secret-path")
        monkeypatch.setenv("FIELDCAST_WEBHOOK_SECRET", SECRET)
        yield host


@pytest.fixture
def platform(monkeypatch):
    with SensLog({(101, 340020000): {}, (102, 340020000): {}}, password="hunter22") as host:
        host.sensors |= dict.fromkeys((VALUE, LOW), ("Air temperature", "°C"))
        sensors = json.dumps({"temperature": VALUE, "temperature_q10": LOW})
        settings = {
            "URL": host.url,
            "USER": "farm",
            "PASSWORD": "hunter22",
            "FORECAST_SENSORS": sensors,
            "HORIZON": "6h",
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"FIELDCAST_SENSLOG_{name}", value)
        yield host


def to_senslog(store, manifest, now):
    senslog.handle(announcement(store, manifest), Context(store, {}, lambda: now))


def test_senslog_gets_each_hour_within_the_horizon_once(platform, store):
    start = hours_ago(10)
    first = publish(store, start, leads=12, box=None)
    for _ in range(2):
        to_senslog(store, first, start + HOUR)
    to_senslog(store, publish(store, start + 3 * HOUR, leads=12, level=100, box=None), start + 3 * HOUR)

    expected = {start + hour * HOUR: hour if hour <= 6 else 97 + hour for hour in range(2, 10)}
    assert platform.rows[101, VALUE] == platform.rows[102, VALUE] == expected
    assert platform.rows[101, LOW] == {time: value - 1 for time, value in expected.items()}
    assert sum(request.path == "/FeederServlet" for request in platform.requests) == 4 * len(expected)


def test_simulated_expired_and_superseded_forecasts_stay_out_of_senslog(platform, store):
    now = hours_ago(0)
    superseded = publish(store, now - HOUR, box=None)
    simulated = publish(store, now, box=None, simulated=True)
    for manifest in (superseded, simulated, publish(store, now - 9 * HOUR, region="old", box=None)):
        to_senslog(store, manifest, now)
    assert platform.requests == []


def test_a_unit_that_refuses_is_named_and_holds_up_no_other(platform, store):
    platform.full_units.add(101)
    del platform.sensors[LOW]
    with pytest.raises(InputError, match=f"unit 101 refused 6 values of sensor {VALUE}; unit 101 has no sensor {LOW}"):
        to_senslog(store, publish(store, hours_ago(0), box=None), hours_ago(0))
    assert len(platform.rows[102, VALUE]) == 6


def test_forecasts_in_senslog_never_come_back_as_observations(platform, tmp_path):
    now = hours_ago(0)
    platform.rows[101, 340020000][now - HOUR] = 5.0
    assert Session("farm").insert("101", VALUE, now - 2 * HOUR, 9.0)
    (tmp_path / "stations.csv").write_text("station,lat,lon,elevation\n101,50,17,200\n")
    sections = '[forecast]\nsource = "gfs"\n[stations]\npath = "stations.csv"\n[[observations]]\nsource = "senslog"'
    (tmp_path / "r.toml").write_text(f'name = "r"\n{sections}\nuser = "farm"\n')
    region, store = load_region(tmp_path / "r.toml"), open_store(tmp_path / "readings")

    station_feeder.handle(PollDue(region="r", time=now), Context(store, {"r": region}))

    assert stored_readings(region, store, now - 5 * HOUR, now + HOUR)["value"].tolist() == [5]


def test_a_webhook_is_signed_so_that_only_its_own_body_verifies(receiver, store):
    sent = alert("Vinice „Žďár“", hours_ago(-5))
    for each in (sent, alert("lapsed", hours_ago(1))):
        webhook.handle(each, Context(store, {}))

    (request,) = receiver.requests
    assert Alert.model_validate(Webhook(SECRET).verify(request.body, request.headers)) == sent
    assert request.headers["webhook-id"] == sent.id
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(request.body.replace(b"active", b"cleared"), request.headers)


@pytest.mark.parametrize(
    ("status", "failure"),
    [(503, SinkUnavailableError), (429, SinkUnavailableError), (401, InputError), (302, InputError)],
)
def test_a_webhooks_failure_names_its_host_and_never_its_path(receiver, store, status, failure):
    receiver.fail(status)
    with pytest.raises(failure, match=f"127.0.0.1 answers {status}") as raised:
        webhook.handle(alert("north", hours_ago(-5)), Context(store, {}))
    assert "secret-path" not in str(raised.value)
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("WEBHOOK_URL", "http://farm.example/hook", "https://"),
        ("WEBHOOK_SECRET", "password", "Base64"),
        ("WEBHOOK_SECRET", "", "not set"),
        ("SENSLOG_FORECAST_SENSORS", '{"temprature": 1}', "'temprature' is no variable"),
        ("SENSLOG_FORECAST_SENSORS", '{"temperature": 1, "temperature_raw": 1}', "of its own"),
        ("SENSLOG_FORECAST_SENSORS", "", "not set"),
    ],
)
def test_a_sink_with_bad_settings_does_not_start(receiver, platform, store, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"FIELDCAST_{name}", value)
    monkeypatch.setattr("fieldcast_services.commands.service.start_logging", lambda *_: None)
    with pytest.raises(InputError, match=f"FIELDCAST_{name}: .*{cause}"):
        service(f"{name.partition('_')[0].lower()}-sink", store=store.location)


def test_on_kafka_a_receiver_that_is_down_delays_only_its_own_sink(receiver, platform, store, deploy):  # noqa: F811
    receiver.fail(503)
    sinks = deploy()
    hooks, _ = sinks.add("webhook-sink"), sinks.add("senslog-sink")
    # Far over what a stage's message may weigh.
    bulk = [StationSeries(station="x" * 200_000, variable="temperature", value=[], q10=[], q90=[], raw=[])]
    forecast = announcement(store, publish(store, hours_ago(-1), box=None)).model_copy(update={"station_values": bulk})
    alerts = [alert(name, hours_ago(-5)) for name in ("first", "second")]
    wire.send(*alerts, forecast)

    hooks.wait_until(
        lambda: hooks.events("waiting") and len(platform.rows.get((102, LOW), ())) == 6, "SensLog's values"
    )
    assert {request.headers["webhook-id"] for request in receiver.requests} == {alerts[0].id}
    receiver.faults.clear()
    receiver.fail(401, times=3)
    hooks.wait_until(lambda: hooks.events("done"), "the second alert")
    (letter,) = list_letters()
    assert (letter.service, json.loads(letter.body)["id"]) == ("webhook-sink", alerts[0].id)
    replay()
    hooks.wait_until(lambda: len(hooks.events("done")) == 2, "the replayed alert")
    assert [json.loads(request.body)["place"] for request in receiver.requests[-2:]] == ["second", "first"]
    assert "secret-path" not in hooks.log.read_text()


def test_a_letter_that_holds_only_the_start_of_a_forecast_is_replayed_whole(kafka, store):
    create_topics(partitions=1)
    forecast = announcement(store, published.publish(store, stations=200, leads=48))
    wire.send(forecast)
    (record,) = wire.read(ForecastPublished)
    # Besides its own: those of a topic that was made again since, with another record in that place or none.
    sources = [record, replace(record, timestamp=1), replace(record, offset=9), replace(record, partition=9)]
    letters = [letter_for(source, "senslog-sink", forecast.topic, "r", "refused") for source in sources]
    for letter in letters:
        wire.on_bus(partial(post, letter=letter))

    faults = [fault for _, fault in replay()]

    assert len(letters[0].body) < len(record.value)
    assert [each.value for each in wire.read(ForecastPublished)] == [record.value] * 2
    assert faults[0] is None and all("dropped the rest" in fault for fault in faults[1:])
    assert list_letters() == letters[1:]


def test_one_process_publishes_while_its_webhook_is_down_and_delivers_later(receiver, store, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDCAST_CHECK_INTERVAL", "1s")
    file = write_simulated_region(tmp_path / "inputs", days=1, leads=40, cells=None, last_run=hours_ago(5))
    # Every night is below this.
    file.write_text(file.read_text() + "\n[frost]\nthresholds = [30]\nupdates = false\n")
    receiver.fail(503)
    stop = Event()
    (thread := Thread(target=run, args=([file],), kwargs={"store": store, "stop": stop, "serve": False})).start()
    try:
        wait_for(lambda: len(receiver.requests) > 1, "a second attempt")
        assert store.keys("simulated/manifests")
        receiver.faults.clear()
        places = lambda: {json.loads(request.body)["place"] for request in list(receiver.requests)}  # noqa: E731
        wait_for(lambda: len(places()) == 9, "an alert for each station")
    finally:
        stop.set()
        thread.join()

"""What any stage promises about its messages, shown with a handler that does as each message says."""

import json
import signal
from datetime import UTC, datetime, timedelta

import pytest

from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.messages import FeaturesReady, StationForecastsReady
from fieldcast_services.commands.dead_letters import list_letters
from fieldcast_services.runtime.bus import TOPICS
from infra.processes import wait_for
from tests.services import wire

STAGE = "backbone-inference"
RUN = datetime(2024, 4, 20, tzinfo=UTC)


def job(script, revision=0, init_time=RUN):
    """Jobs of one run share a partition."""
    inputs = ObjectRef(key=script, size=0, sha256="")
    return FeaturesReady(region="r", init_time=init_time, issue_time=init_time, revision=revision, inputs=inputs)


def outputs():
    return [message.inputs.key for message in wire.messages(StationForecastsReady)]


def wait_for_output(script):
    wait_for(lambda: script in outputs(), f"the output of {script}", every=0.3)


def notes():
    """Return each committed offset, with its count of workers that started on it and did not come back."""
    return list(wire.offsets(STAGE).values())


@pytest.fixture
def stage(deploy):
    return deploy("scripted.py")


def test_two_replicas_share_the_runs_of_one_region(stage):
    first, second = stage.add(STAGE), stage.add(STAGE)
    held = lambda replica: [event["partitions"] for event in replica.events("assigned")][-1:]  # noqa: E731
    wait_for(lambda: sorted(held(first) + held(second)) == [[0, 2], [1, 3]], "two partitions each")

    wire.send(*(job(f"run:{day}", init_time=RUN + timedelta(day)) for day in range(20)))

    wait_for(lambda: len(first.events("done") + second.events("done")) >= 20, "twenty jobs")
    assert sorted(outputs()) == sorted(f"run:{day}" for day in range(20))
    assert min(len(first.events("done")), len(second.events("done"))) >= 5


def test_a_job_longer_than_the_session_keeps_its_partition_even_when_a_replica_joins(stage, tmp_path):
    first, slow = stage.add(STAGE), f"until:{tmp_path / 'go'}"
    wire.send(job(slow), job("next", 1))
    (started,) = first.wait_until(lambda: first.events("started"), "start of the job")
    second = stage.add(STAGE)
    second.wait_until(lambda: second.get("/healthz"), "start of the second replica")

    two_sessions = datetime.fromisoformat(started["timestamp"]) + timedelta(seconds=13)
    wait_for(lambda: first.get("/healthz").raise_for_status() and datetime.now(UTC) > two_sessions, "time", every=0.5)
    assert not wire.committed(STAGE, wire.read(FeaturesReady)[0])
    (tmp_path / "go").touch()

    wait_for_output("next")
    wait_for(lambda: second.events("assigned"), "the second replica's share")
    assert outputs() == [slow, "next"]
    assert len(first.events("started") + second.events("started")) == 2
    assert len(first.events("assigned")) <= 2


def test_a_message_that_keeps_killing_its_worker_is_set_aside(stage):
    replica = stage.add(STAGE, FIELDCAST_SESSION_TIMEOUT="2s")
    wire.send(job("die"), job("next", 1))

    wait_for(lambda: stage.revive() or "next" in outputs(), "the next message", every=0.5)

    (letter,) = list_letters()
    assert "3 workers died" in letter.cause
    assert FeaturesReady.model_validate_json(letter.body) == job("die")
    assert [event["id"] for event in replica.events("started")].count(job("die").id) == 3


def test_a_hung_job_ends_its_process_and_is_delivered_again(stage, tmp_path):
    replica = stage.add(STAGE, FIELDCAST_JOB_TIMEOUT="3s", FIELDCAST_SESSION_TIMEOUT="2s")
    wire.send(job(slow := f"until:{tmp_path / 'go'}"))
    assert replica.child.wait(120) == 1

    (tmp_path / "go").touch()
    stage.revive()
    wait_for_output(slow)


def test_a_bug_is_logged_and_set_aside_without_its_secrets(stage, kafka, s3_server):
    replica = stage.add(STAGE, FIELDCAST_LOG_LEVEL="debug")
    wire.send(job("raise"), job("next", 1))
    wait_for(lambda: replica.events("done"), "the next message")

    (letter,) = list_letters()
    assert (letter.region, letter.cause) == ("r", "RuntimeError: a bug, with the password ***")
    log = replica.log.read_text()
    assert kafka.password not in log
    assert s3_server.secret not in log
    assert all(json.loads(line)["service"] == STAGE for line in log.splitlines())
    assert {(line["region"], line["run"]) for line in replica.events("failed")} == {("r", "2024-04-20T00:00:00Z")}
    assert wire.metric(replica, 'fieldcast_jobs_total{outcome="dead_letter"}') == 1
    assert wire.metric(replica, 'fieldcast_jobs_total{outcome="done"}') == 1

    assert letter.id in wire.fieldcast("dead-letters", "list").stdout
    assert "No dead letter has the id 'x'" in wire.fieldcast("dead-letters", "discard", "x").stderr
    assert wire.fieldcast("dead-letters", "discard", letter.id).returncode == 0
    assert list_letters() == []


def test_records_that_are_no_messages_block_nothing(stage):
    async def send_with_odd_headers(bus):
        producer = bus.broker.config.broker_config.producer._producer.producer
        body, headers = job("odd headers").model_dump_json().encode(), [("a", b"\xff"), ("b", None), ("reply_to", b"x")]
        await producer.send_and_wait(bus.named(FeaturesReady.topic), body, b"k", headers=headers)

    junk = [None, b"", b"\xff\x00", b"[]", b"[" * 50_000, b"\x01" * 900_000, b'{"region": "../x"}']
    wire.send(*((FeaturesReady, "k", body) for body in junk))
    wire.on_bus(send_with_odd_headers)
    stage.add(STAGE)

    wait_for_output("odd headers")
    assert len(list_letters()) == len(junk)


def test_sigterm_finishes_the_job_in_hand_and_takes_no_other(stage, tmp_path):
    replica, slow = stage.add(STAGE), f"until:{tmp_path / 'go'}"
    wire.send(job(slow), job("next", 1))
    replica.wait_until(lambda: replica.events("started"), "start of the job")

    replica.child.send_signal(signal.SIGTERM)
    replica.wait_until(lambda: replica.events("stopping"), "notice of the signal")
    assert not replica.ready
    (tmp_path / "go").touch()

    assert replica.child.wait(60) == 0
    assert outputs() == [slow]
    assert [wire.committed(STAGE, record) for record in wire.read(FeaturesReady)] == [True, False]


def test_sigterm_releases_a_long_job_without_counting_against_it(stage, tmp_path):
    replica, slow = stage.add(STAGE, FIELDCAST_SHUTDOWN_GRACE="0s"), f"until:{tmp_path / 'go'}"
    wire.send(job(slow))
    replica.wait_until(lambda: replica.events("started"), "start of the job")
    assert replica.stop() == 0
    assert notes() == [(0, "0")]

    (tmp_path / "go").touch()
    stage.revive()
    wait_for_output(slow)


def test_an_outage_of_the_store_is_waited_out_and_counts_against_no_message(stage, tmp_path):
    # A folder, since S3 takes half a minute to stop and start. test_faults.py stops the real one.
    folder = tmp_path / "store"
    replica = stage.add(STAGE, FIELDCAST_STORE=str(folder))
    replica.wait_until(lambda: replica.ready, "readiness")
    folder.rename(tmp_path / "away")
    folder.symlink_to(folder)

    wire.send(job("read:format.json"))
    wait_for(lambda: len(replica.events("waiting")) > 3, "more tries than a failing message gets")
    wait_for(lambda: notes() == [(0, "0")], "the start to be taken back")
    assert replica.get("/healthz").status_code == 200
    assert "Cannot use the store" in replica.get("/readyz").text

    (tmp_path / "link").symlink_to(tmp_path / "away")
    (tmp_path / "link").replace(folder)
    wait_for_output("read:format.json")
    assert replica.ready
    assert list_letters() == []


def test_commits_that_kafka_refuses_do_not_count_as_deaths(stage):
    stage.add(STAGE)
    wire.send(job("unseated:3"), job("next", 1))

    wait_for_output("next")
    assert outputs() == ["unseated:3"] * 4 + ["next"]
    assert list_letters() == []


def test_a_service_waits_for_its_topics_which_one_command_creates(deploy):
    replica = deploy("scripted.py", topics=False).add(STAGE)
    (waiting, *_) = replica.wait_until(lambda: replica.events("waiting"), "a complaint")
    assert "fieldcast topics" in waiting["cause"]
    assert replica.get("/readyz").status_code == 503

    first, again = (wire.fieldcast("topics", "--partitions", 2).stdout for _ in range(2))

    assert (first.count(" created"), again.count(" exists")) == (len(TOPICS), len(TOPICS))
    replica.wait_until(lambda: replica.ready, "readiness")

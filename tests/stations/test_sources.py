"""Polling files, buckets, servers and a topic into the store."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pandas as pd
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldcast.common.kafka import KafkaSettings
from fieldcast.errors import InputError
from fieldcast.stations import ledger
from fieldcast.stations.history import backfill, last_poll, poll, stored_readings
from fieldcast.stations.hourly import hourly
from fieldcast.stations.readings import read_local_readings
from fieldcast.stations.sources import files
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.opening import open_store
from fieldcast.store.s3 import S3Store
from fieldcast_schemas.messages import PollDue
from fieldcast_services import station_feeder
from fieldcast_services.context import Context
from tests.stations.made import START, at, region_with, write
from tests.stations.servers import Iem, SensLog

UNIT, OTHER_UNIT, AIR, WIND = 1305167562258386123, 17, 340020000, 470160000
SENSLOG = {"source": "senslog", "user": "farm"}


def table(station="a", **values):
    """h3=5 is a temperature of 5 at 03:00."""
    rows = (f"{station},{at(int(hour[1:])).isoformat()},{value}\n" for hour, value in values.items())
    return "station,time,temperature\n" + "".join(rows)


def stored(region, store, variable="temperature"):
    """Return the values by station and hour."""
    rows = stored_readings(region, store, None, at(24 * 400)).query("variable == @variable")
    found = {(row.station, (row.time - START) / pd.Timedelta("1h")): round(row.value, 2) for row in rows.itertuples()}
    assert len(found) == len(rows)
    return found


def test_late_repeated_and_corrected_readings_merge(tmp_path, store):
    region = region_with(tmp_path, {"path": tmp_path / "in" / "*.csv"})
    write(tmp_path / "in/1.csv", table(h0=1, h2=3))
    assert [poll(region, store, at(3)).new_readings for _ in range(2)] == [2, 0]
    write(tmp_path / "in/2.csv", table(h0=1, h1=2, h2=3.5, h30=4))
    assert poll(region, store, at(31)).new_readings == 3
    assert stored(region, store) == {("a", 0): 1, ("a", 1): 2, ("a", 2): 3.5, ("a", 30): 4}
    assert list(stored_readings(region, store, at(1), at(2))["value"]) == [2, 3.5]
    assert last_poll(region, store) == at(31)


def test_a_logger_that_overwrites_its_file_loses_nothing_and_a_deleted_row_is_withdrawn(tmp_path, store):
    region = region_with(tmp_path, {"path": tmp_path / "in.csv"})
    for text in (table(h0=1, h1=2), table(h1=2, h2=55, h3=4), table(h1=2, h3=4, h4=5)):
        write(tmp_path / "in.csv", text)
        poll(region, store, at(5))
    assert stored(region, store) == {("a", 0): 1, ("a", 1): 2, ("a", 3): 4, ("a", 4): 5}


def test_a_lone_file_with_no_station_column_is_of_the_only_listed_station(tmp_path, store):
    path = write(tmp_path / "in/export.csv", "time,temperature\n2024-04-20T01:00Z,3\n")
    for source, ids in ((path, ["a", "b"]), (path.parent, ["a"])):
        with pytest.raises(InputError, match="no column for station"):
            poll(region_with(tmp_path, {"path": source}, ids=ids), store, at(2))
    poll(region := region_with(tmp_path, {"path": path}, ids=["a"]), store, at(2))
    assert stored(region, store) == {("a", 1): 3}


LOGGED_HOURS = 2400


def logged(hours, value="1,5"):
    """Long rows, whose dates show their order only over a month."""
    return "".join(f"a;{at(hour):%d/%m/%Y %H:%M};{value};{'é' * 250}\r\n" for hour in hours)


@pytest.fixture(params=["utf-8-sig", "cp1252"])
def logger(request, tmp_path, store):
    """Polls a long file once, and returns a function that changes its text and polls again."""
    path, texts = tmp_path / "in.csv", ["Export\r\nstation;time;temp (°C);note\r\n" + logged(range(LOGGED_HOURS))]
    region = region_with(tmp_path, {"path": path, "timezone": "UTC"})

    def changed(change):
        texts.append(change(texts[-1]))
        write(path, texts[-1].encode(request.param))
        return poll(region, store, at(9999)).new_readings, stored(region, store)

    changed(str)
    return changed


def test_of_a_file_that_only_grew_only_the_end_is_read(logger, monkeypatch):
    sizes, read = [], files.read_observations
    monkeypatch.setattr(
        files, "read_observations", lambda file, *rest: sizes.append(len(file.whole())) or read(file, *rest)
    )
    count, found = logger(lambda text: text + logged([LOGGED_HOURS]) + logged([3], "7"))
    assert (count, len(found), found["a", 3], found["a", LOGGED_HOURS]) == (2, LOGGED_HOURS + 1, 7, 1.5)
    assert max(sizes) < files.OVERLAP_BYTES + 2000


def test_an_edit_near_the_end_of_a_growing_file_reads_only_the_last_days_from_the_store(logger, monkeypatch):
    logger(lambda text: text + logged(range(LOGGED_HOURS, LOGGED_HOURS + 100)))
    firsts, read_days = [], ledger.read_days
    monkeypatch.setattr(ledger, "read_days", lambda *given: firsts.append(given[2]) or read_days(*given))
    count, found = logger(lambda text: text.replace(logged([LOGGED_HOURS]), logged([LOGGED_HOURS], "2,5")))
    assert (count, found["a", LOGGED_HOURS], len(found)) == (1, 2.5, LOGGED_HOURS + 100)
    assert firsts[0] == (at(LOGGED_HOURS - 1) - files.SETTLED_AFTER).date()


def test_a_late_correction_that_is_taken_out_again_is_undone(logger):
    logger(lambda text: text + logged([5], "9"))
    assert logger(lambda text: text.removesuffix(logged([5], "9")))[1]["a", 5] == 1.5


def test_an_edit_far_back_in_a_growing_file_is_noticed_and_a_fault_names_its_true_line(logger):
    logger(lambda text: text + logged([LOGGED_HOURS]))
    count, found = logger(lambda text: text.replace(logged([5]), logged([5], "2,5")) + logged([LOGGED_HOURS + 1]))
    assert (count, found["a", 5]) == (2, 2.5)
    assert ("a", 6) not in logger(lambda text: text.replace(logged([6]), ""))[1]
    with pytest.raises(InputError, match=f"line {LOGGED_HOURS + 4}: 'warm'"):
        logger(lambda text: text + logged([LOGGED_HOURS + 2], "warm"))


def test_a_mended_time_zone_leaves_no_reading_at_the_wrong_time(tmp_path, store):
    path = write(tmp_path / "in.csv", table(h5=1, h6=2).replace("+00:00", ""))
    for zone in ("UTC", "Europe/Prague"):
        poll(region := region_with(tmp_path, {"path": path, "timezone": zone}), store, at(9))
    assert stored(region, store) == {("a", 3): 1, ("a", 4): 2}


@settings(max_examples=10)
@given(st.lists(st.dictionaries(st.integers(0, 30), st.integers(0, 3), min_size=1), min_size=1, max_size=7))
def test_the_store_ends_with_the_last_word_of_files_that_arrive_one_by_one(tmp_path_factory, batches):
    folder, expected = tmp_path_factory.mktemp("batches"), {}
    region, store = region_with(folder, {"path": folder / "in"}), open_store(folder / "store")
    for number, batch in enumerate(batches):
        write(folder / "in" / f"{number}.csv", table(**{f"h{hour}": value for hour, value in batch.items()}))
        poll(region, store, at(40 + number))
        expected |= {("a", hour): value for hour, value in batch.items()}
    assert stored(region, store) == expected
    both = (stored_readings(region, store, None, at(99)), read_local_readings(region))
    pd.testing.assert_frame_equal(*(hourly(each, read_station_list(region), ["temperature"]) for each in both))


def test_feeders_that_poll_at_once_lose_nothing(tmp_path, store):
    region = region_with(tmp_path, {"path": tmp_path / "in"})
    with ThreadPoolExecutor(3) as pool:
        for hour in range(10):
            write(tmp_path / "in" / f"{hour}.csv", table(**{f"h{hour}": hour}))
            list(pool.map(lambda now: poll(region, store, now), [at(hour)] * 3))
    assert stored(region, store) == {("a", hour): hour for hour in range(10)}


def test_a_station_is_added_with_its_past_and_retired_by_the_list_alone(tmp_path, store):
    source = {"path": write(tmp_path / "in.csv", table(h0=1) + table("new", h0=2))}
    for ids in (["a"], ["a", "new"], ["new"]):
        poll(region := region_with(tmp_path, source, ids=ids), store, at(1))
        found = hourly(stored_readings(region, store, None, at(1)), read_station_list(region), ["temperature"])
        assert list(found["station"]) == ids


def test_the_feeder_goes_on_past_a_server_that_is_down_and_a_bad_file(tmp_path, store):
    region = region_with(tmp_path, SENSLOG, {"source": "iem"}, {"path": tmp_path / "in"})
    write(tmp_path / "in/bad.csv", table("b", h0="warm"))
    write(tmp_path / "in/good.csv", table(h0=1))
    message, context = PollDue(region="made", time=at(1)), Context(store, {"made": region})
    (ready,) = station_feeder.handle(message, context)
    assert (ready.new_readings, ready.polled_at) == (1, at(1))
    assert all(word in text for word, text in zip(["SensLog", "IEM", "bad.csv, line 2"], ready.failures, strict=True))
    with pytest.raises(InputError, match=r"bad\.csv"):
        poll(region, store, at(1))
    write(tmp_path / "in/bad.csv", table("b", h0=2))
    assert station_feeder.handle(message, context)[0].new_readings == 1
    assert stored(region, store) == {("a", 0): 1, ("b", 0): 2}


@pytest.fixture
def senslog(monkeypatch):
    rows = {(UNIT, AIR): {at(hour): hour + 0.5 for hour in range(3)}, (UNIT, WIND): {at(1): 36}, (OTHER_UNIT, AIR): {}}
    with SensLog(rows) as server:
        monkeypatch.setenv("FIELDCAST_SENSLOG_URL", server.url)
        yield server


@pytest.fixture
def farm(tmp_path):
    return region_with(tmp_path, SENSLOG, ids=[UNIT, OTHER_UNIT])


def test_senslog_readings_on_its_exclusive_bounds_are_not_lost(senslog, farm, store):
    assert backfill(farm, store, at(0), at(2), at(24 * 30)).failures == []
    assert stored(farm, store) == {(str(UNIT), 0): 0.5, (str(UNIT), 1): 1.5, (str(UNIT), 2): 2.5}
    assert stored(farm, store, "wind_speed") == {(str(UNIT), 1): 10}


def test_senslog_is_asked_only_for_what_is_recent_and_late_readings_still_come(senslog, farm, store):
    air = senslog.rows[UNIT, AIR] = {at(hour): 1 for hour in range(22) if hour not in (3, 18)}
    poll(farm, store, at(21))
    senslog.requests.clear()
    air |= {at(3): 3, at(18): 18, at(20): 20, at(22): 22}
    assert poll(farm, store, at(22)).new_readings == 3
    asked = {
        each.query["from"][0]
        for each in senslog.requests
        if each.query.get("unit_id") == [str(UNIT)] and "from" in each.query
    }
    assert asked == {"2024-04-20 14:59:59+0000"}
    assert poll(farm, store, at(24)).new_readings == 1
    assert stored(farm, store) == {(str(UNIT), hour): air[at(hour)] for hour in range(23)}


def test_a_unit_that_was_out_of_reach_for_weeks_delivers_its_backlog(senslog, farm, store):
    for day in (1, 10, 20):
        poll(farm, store, at(24 * day))
    senslog.rows[UNIT, AIR][at(30)] = 7
    assert poll(farm, store, at(24 * 21)).new_readings == 1


def test_one_failing_senslog_unit_does_not_stop_the_others(senslog, farm, store):
    senslog.broken_units.add(OTHER_UNIT)
    done = poll(farm, store, at(3))
    assert done.new_readings == 4
    assert [f"unit {OTHER_UNIT}" in failure for failure in done.failures] == [True]


def test_an_expired_senslog_login_is_renewed(senslog, farm, store, monkeypatch):
    monkeypatch.setenv("FIELDCAST_SENSLOG_PASSWORD", "p&ss word")
    senslog.password, senslog.reads_a_session = "p&ss word", 2
    done = poll(farm, store, at(3))
    assert (done.new_readings, done.failures, len(senslog.sessions)) == (4, [], 4)


def test_a_wrong_senslog_password_is_named_and_not_shown(senslog, farm, store, monkeypatch):
    monkeypatch.setenv("FIELDCAST_SENSLOG_PASSWORD", "guessed")
    senslog.password = "right"
    with pytest.raises(InputError, match="refuses the login") as refusal:
        poll(farm, store, at(3))
    assert "guessed" not in str(refusal.value)
    assert len(senslog.requests) == 1


def test_an_unknown_senslog_user_is_named(senslog, tmp_path, store):
    (failure,) = poll(region_with(tmp_path, SENSLOG | {"user": "nobody"}), store, at(3)).failures
    assert "unknown `user`" in failure


def test_of_two_senslog_thermometers_the_region_file_chooses(senslog, farm, tmp_path, store):
    senslog.sensors[5], senslog.rows[UNIT, 5] = ("Temperature", "°F"), {at(0): 50}
    with pytest.raises(InputError, match="could both be temperature"):
        poll(farm, store, at(3))
    chosen = region_with(tmp_path, SENSLOG | {"columns": {"temperature": 5}}, ids=[UNIT])
    poll(chosen, store, at(3))
    assert stored(chosen, store) == {(str(UNIT), 0): 10}


@pytest.fixture
def iem(monkeypatch):
    with Iem({("OKC", at(0)): 50, ("OKC", at(2)): 59, ("EHAM", at(1)): 41, ("TUL", at(1)): 0}) as server:
        monkeypatch.setenv("FIELDCAST_IEM_URL", server.url)
        yield server


@pytest.fixture
def airports(tmp_path):
    return region_with(tmp_path, {"source": "iem"}, ids=["KOKC", "EHAM"])


REPORTS = {("KOKC", 0): 10, ("KOKC", 2): 15, ("EHAM", 1): 5}


def test_iem_reports_keep_their_listed_ids_and_the_one_on_the_exclusive_end(iem, airports, store):
    assert poll(airports, store, at(2)).failures == []
    assert stored(airports, store) == REPORTS
    assert set(stored(airports, store, "wind_speed").values()) == {5.14}
    assert set(stored(airports, store, "precipitation").values()) == {0}
    iem.rows["OKC", at(0)] = 32
    assert poll(airports, store, at(3)).new_readings == 1
    assert [each.query["sts"] for each in iem.requests] == [["2024-04-13T02:00:00Z"], ["2024-04-19T20:00:00Z"]]


@pytest.mark.parametrize("blank", [False, True], ids=["header only", "no bytes"])
def test_an_empty_reply_is_no_failure(iem, airports, store, blank):
    if blank:
        iem.files["/cgi-bin/request/asos.py"] = b""
    done = poll(airports, store, at(-1))
    assert (done.new_readings, done.failures) == (0, [])


@pytest.mark.parametrize("fault", ["429", "503", "cut", "html"])
def test_what_iem_did_not_deliver_comes_with_a_retry_or_the_next_poll(iem, airports, store, fault):
    poll(airports, store, at(-1))
    iem.fail(fault, times=5)
    assert "IEM did not deliver" in poll(airports, store, at(24 * 10)).failures[0]
    assert poll(airports, store, at(24 * 11)).failures == []
    assert stored(airports, store) == REPORTS


def test_a_long_backfill_is_split_and_keeps_to_the_rate_limit(iem, airports, store, monkeypatch):
    monkeypatch.setenv("FIELDCAST_HTTP_REQUESTS_PER_MINUTE", json.dumps({iem.url.removeprefix("http://"): 120}))
    iem.spacing_s = 0.1
    assert backfill(airports, store, at(-24 * 200), at(2), at(2)).failures == []
    assert len(iem.requests) - iem.throttled == 3
    assert stored(airports, store) == REPORTS


@pytest.mark.parametrize("ending", ["/in", "/in/", "/in/*.csv"])
def test_a_bucket_prefix_is_read_and_then_only_its_new_objects(bucket, tmp_path, store, ending, monkeypatch):
    uploads, region = open_store(bucket), region_with(tmp_path, {"path": bucket + ending})
    uploads.create("in/1.csv", table(h0=1).encode())
    uploads.create("input/other.csv", table(h5=9).encode())
    assert poll(region, store, at(1)).new_readings == 1
    uploads.create("in/2.csv", table(h1=2).encode())
    reads, read = [], S3Store.read
    monkeypatch.setattr(S3Store, "read", lambda self, key: reads.append(key[-8:]) or read(self, key))
    assert poll(region, store, at(2)).new_readings == 1
    assert (stored(region, store), reads) == ({("a", 0): 1, ("a", 1): 2}, ["in/2.csv"])
    uploads.create("in/3.csv", 100 * table(h2=3).encode())
    monkeypatch.setattr("fieldcast.tables.limits.MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match=r"3\.csv holds over 1,000 bytes"):
        poll(region, store, at(3))
    assert "in/3.csv" not in reads


async def create(topic):
    admin = AIOKafkaAdminClient(**KafkaSettings.load().client_options())
    await admin.start()
    await admin.create_topics([NewTopic(topic, 2, 1)])
    await admin.close()


async def send(topic, *messages):
    async with AIOKafkaProducer(**KafkaSettings.load().client_options()) as producer:
        for number, message in enumerate(messages):
            await producer.send_and_wait(topic, json.dumps(message).encode(), partition=number % 2)


def test_a_topic_is_read_from_where_the_last_poll_stopped(kafka, tmp_path, store):
    topic = f"raw-{uuid4().hex}"
    source = {"source": "kafka", "topic": topic, "columns": {"temperature": "t"}, "units": {"temperature": "degF"}}
    region = region_with(tmp_path, source)
    with pytest.raises(InputError, match="no topic"):
        poll(region, store, at(0))
    asyncio.run(create(topic))

    def reading(hour, value):
        return {"station": "007", "time": at(hour).isoformat(), "t": value}

    no_zone = reading(5, 50) | {"time": "2024-04-20 05:00"}
    asyncio.run(send(topic, reading(0, 50), no_zone, [reading(2, 59), reading(3, None)]))
    first = poll(region, store, at(3))
    assert first.new_readings == 2
    assert ["partition 1, offset 0" in failure for failure in first.failures] == [True]
    asyncio.run(send(topic, reading(1, 41), reading(2, 68), reading(0, 50)))
    second = poll(region, store, at(4))
    assert (second.new_readings, second.failures) == (2, [])
    assert stored(region, store) == {("007", 0): 10, ("007", 1): 5, ("007", 2): 20}

"""Hosts and topics that send too much."""

import asyncio
import gzip
import json
import re
from uuid import uuid4

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from fieldcast.common import web
from fieldcast.common.kafka import KafkaSettings
from fieldcast.nwp import download
from fieldcast.stations.sources import topic
from fieldcast.terrain import copernicus
from fieldcast_schemas.messages import DeadLetter, FeaturesReady
from fieldcast_services.commands.topics import create_topics
from fieldcast_services.runtime.dead_letters import MAX_BODY_BYTES
from infra.processes import free_port, wait_for
from tests.limits.capped import finished, limit, refusal, running
from tests.limits.made import BOX, FORECAST, TABLE, write_forecasts, write_region
from tests.nwp.made_grib import RUN, gfs_key
from tests.services.wire import messages, send
from tests.standin import StandIn
from tests.terrain.made_rasters import copernicus_key

PACKED = {"Content-Encoding": "gzip"}
GIGABYTE = 10**9


@pytest.fixture
def host(monkeypatch):
    with StandIn() as host:
        for name in ("IEM_URL", "SENSLOG_URL", "GFS_MIRRORS"):
            monkeypatch.setenv(f"FIELDCAST_{name}", host.url)
        monkeypatch.setenv("FIELDCAST_DEM_URL", host.url + "/{metres}")
        yield host


def endless(size):
    """A body whose pages are never touched unless it is sent."""
    return bytes(size + 1)


@limit("A reply of IEM or SensLog, or a range of a GRIB file", web.MAX_BYTES)
@pytest.mark.parametrize(
    ("source", "path"), [('"iem"', "/cgi-bin/request/asos.py"), ('"senslog"\nuser = "farm"', "/DataService")]
)
@pytest.mark.parametrize("packed", [False, True])
def test_a_long_reply(tmp_path, host, source, path, packed):
    write_region(tmp_path, f"[[observations]]\nsource = {source}\n")
    host.files[path] = gzip.compress(endless(web.MAX_BYTES), 1) if packed else endless(2 * GIGABYTE)
    host.fail("", headers=PACKED if packed else {})
    assert f"sends more than the limit of {web.MAX_BYTES:,} bytes" in refusal(tmp_path)


def test_a_reply_that_is_packed_twice(tmp_path, host):
    write_region(tmp_path, '[[observations]]\nsource = "iem"\n')
    host.files["/cgi-bin/request/asos.py"] = gzip.compress(gzip.compress(b"station,valid"))
    host.fail("", headers={"Content-Encoding": "gzip, gzip"})
    assert "is packed twice" in refusal(tmp_path)


@limit("An archive's index of a GRIB file", download.MAX_INDEX_BYTES)
@limit("A whole GRIB file from an archive", download.MAX_FILE_BYTES)
@pytest.mark.parametrize(("suffix", "size"), [(".idx", download.MAX_INDEX_BYTES), ("", download.MAX_FILE_BYTES)])
def test_a_long_file_in_an_archive(tmp_path, host, suffix, size):
    write_region(tmp_path, "", forecast='source = "gfs"\nleads = [1]\n')
    host.files[gfs_key(RUN, 1) + suffix] = endless(size)
    assert f"more than the limit of {size:,} bytes" in refusal(tmp_path, *FORECAST, "--run", RUN.isoformat())


@limit("Copernicus tiles of a region", copernicus.MAX_TILES)
def test_many_tiles(tmp_path, host):
    write_forecasts(tmp_path)
    write_region(tmp_path, "[grid]\nbbox = [0, 30, 40, 60]\nresolution = 5000\n", forecast=TABLE)
    assert f"tiles, over the limit of {copernicus.MAX_TILES:,}" in refusal(tmp_path, *FORECAST)
    assert host.requests == []


@limit("A Copernicus tile", copernicus.MAX_TILE_BYTES)
def test_a_long_tile(tmp_path, host):
    write_forecasts(tmp_path)
    write_region(tmp_path, f"[grid]\nbbox = {BOX}\n", forecast=TABLE)
    host.files[copernicus_key("N49_00_E016")] = endless(copernicus.MAX_TILE_BYTES)
    assert f"more than the limit of {copernicus.MAX_TILE_BYTES:,} bytes" in refusal(tmp_path, *FORECAST)


@limit("A message to a stage", MAX_BODY_BYTES)
def test_a_long_message(tmp_path, kafka, bucket, monkeypatch):
    write_region(tmp_path)
    create_topics(partitions=1)
    send((FeaturesReady, "large", b"[" * (MAX_BODY_BYTES + 1)))
    monkeypatch.setenv("FIELDCAST_MONITOR_PORT", str(free_port()))
    with running(tmp_path, "service", "backbone-inference", "--store", bucket) as service:
        wait_for(lambda: messages(DeadLetter) or not service.is_alive(), "dead letter")
        assert service.is_alive(), (tmp_path / "printed").read_text()
    (letter,) = messages(DeadLetter)
    assert f"is over {MAX_BODY_BYTES:,} bytes" in letter.cause


@limit("A poll of a Kafka topic of readings", topic.MAX_POLL_MESSAGES, topic.MAX_POLL_BYTES)
def test_a_long_backlog_is_taken_in_parts(tmp_path, kafka):
    name, count, note = f"raw-{uuid4().hex}", 150, "x" * 900_000

    async def fill():
        options = KafkaSettings.load().client_options()
        await (admin := AIOKafkaAdminClient(**options)).start()
        await admin.create_topics([NewTopic(name, 1, 1)])
        await admin.close()
        async with AIOKafkaProducer(**options) as producer:
            for number in range(count):
                reading = {"station": "s0", "time": 1_700_000_000 + 60 * number, "temperature": 3, "note": note}
                await producer.send(name, json.dumps(reading).encode())

    asyncio.run(fill())
    write_region(tmp_path, f'[[observations]]\nsource = "kafka"\ntopic = "{name}"\n')
    status, printed = finished(tmp_path, "check", "region.toml", "--no-plot")
    assert status == 0, printed
    taken = int(re.search(r"(\d+) readings give", printed)[1])
    assert 0 <= taken - topic.MAX_POLL_BYTES // len(note) <= topic.MESSAGES_A_FETCH

"""What Kafka and S3 add to a run, and the memory that the services hold."""

import os
import re
import signal
import statistics
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.harness import Row
from fieldcast_services.commands.topics import create_topics
from infra.deployment import FIELDCAST, Deployment
from infra.processes import Process
from infra.servers import BUCKET, Kafka, SeaweedFs
from tests.services.feeding import Feed

SETTINGS = {"FIELDCAST_CHECK_INTERVAL": "1s", "FIELDCAST_DEM_URL": "off"}
TIMED_RUNS = 5
REGIONS, DAYS, BATCH = 2, 25, 25


@contextmanager
def running_servers():
    """Yield a scratch folder, the variables that lead to Kafka and S3, and the S3 server."""
    with TemporaryDirectory() as folder, ExitStack() as started:
        folder = Path(folder)
        servers = Kafka(folder / "kafka"), SeaweedFs(folder / "s3")
        for server in servers:
            started.callback(server.kill)
            server.start()
        yield folder, servers[0].environment | servers[1].environment | SETTINGS, servers[1]


def measure():
    with running_servers() as (folder, variables, _):
        return [*_overhead(folder / "large", variables), *_memory(folder / "many", variables)]


@contextmanager
def deployed(folder, variables):
    own = {
        "FIELDCAST_KAFKA_PREFIX": f"{folder.name}.",
        "FIELDCAST_STORE": f"s3://{BUCKET}/{folder.name}",
        "FIELDCAST_REGIONS": str(folder / "regions"),
    }
    with patch.dict(os.environ, variables | own, clear=True):
        create_topics()
    services = Deployment(folder / "logs", variables | own)
    try:
        services.start()
        yield services
    finally:
        services.stop(signal.SIGKILL)


def _overhead(folder, variables):
    """Both get the same files in turns, and are timed from the check that finds a run to its publication."""
    region = {"days": 8, "runs_per_day": 4, "history": 31 - TIMED_RUNS, "leads": 48, "cells": 200, "stations": 30}
    feeds = Feed(folder / "regions/large", **region), Feed(folder / "alone/large", **region)
    alone = Process([*FIELDCAST, "run", feeds[1].file, "--store", folder / "store"], folder / "run.log", SETTINGS)

    def times_alone():
        return re.findall(r"^(\S+) \[info *\] published", alone.log.read_text(), re.MULTILINE)

    alone.launch()
    try:
        with deployed(folder, variables) as services:

            def times_on_the_bus():
                return [event["timestamp"] for event in services["publisher"].events("done")]

            services["publisher"].wait_until(lambda: times_on_the_bus() and times_alone(), "first forecast")
            turns = [
                (_seconds(feeds[0], services["publisher"], times_on_the_bus), _seconds(feeds[1], alone, times_alone))
                for _ in range(1 + TIMED_RUNS)
            ][1:]
            idle = _idle_rows("after 200 × 200 maps", services)
    finally:
        alone.kill()
    on_the_bus, in_one = map(statistics.median, zip(*turns, strict=True))
    added = statistics.median(ours - theirs for ours, theirs in turns)
    detail = f"services {on_the_bus:.2f} s, `fieldcast run` {in_one:.2f} s; median of {TIMED_RUNS}"
    return [Row("Kafka and S3 add to a 200 × 200 cell, 48-lead run", added, "s", at_most=1, detail=detail), *idle]


def _seconds(feed, process, publications):
    before = len(publications())
    time.sleep(1.9 - time.time() % 1)
    feed.arrive()
    check = int(time.time()) + 1
    (published,) = process.wait_until(lambda: publications()[before:], "forecast")
    return datetime.fromisoformat(published).timestamp() - check


def _memory(folder, variables):
    feeds = [Feed(folder / f"regions/r{n}", days=DAYS, runs_per_day=4, seed=n) for n in range(REGIONS)]
    for feed in feeds:
        feed.file.with_name("grib").rename(feed.file.with_name("later"))
    with deployed(folder, variables | {"FIELDCAST_ISSUE_FROM": "2000-01-01"}) as services:
        idle, samples = _idle_rows("after the start", services, bound=250), []
        for feed in feeds:
            feed.file.with_name("later").rename(feed.file.with_name("grib"))
        while feeds[0].waiting:
            for feed in feeds:
                for _ in range(BATCH - len(feed.arrived) % BATCH):
                    feed.arrive()
            wait_for_runs(services, sum(len(feed.arrived) for feed in feeds))
            time.sleep(1)
            samples.append(megabytes(services, "VmRSS"))
        idle += _idle_rows("after 200 runs", services)
    halfway, end = samples[len(samples) // 2 - 1], samples[-1]
    name = max(end, key=lambda name: end[name] / halfway[name])
    growth, detail = 100 * (end[name] / halfway[name] - 1), f"{name}: {halfway[name]:.0f} to {end[name]:.0f} MB"
    return [*idle, Row("Largest growth of a service from run 100 to run 200", growth, "%", at_most=5, detail=detail)]


def wait_for_runs(services, count):
    publisher = services["publisher"]
    publisher.wait_until(lambda: len(publisher.events("done")) >= count, f"forecast {count}")


def _idle_rows(when, services, bound=None):
    time.sleep(2)
    resident, own = megabytes(services, "VmRSS"), megabytes(services, "RssAnon")
    return [
        Row(f"Largest idle service {when}, {kind}", max(sizes.values()), "MB", at_most=limit, detail=_listed(sizes))
        for kind, sizes, limit in (("resident", resident, bound), ("without shared libraries", own, 250))
    ]


def _listed(sizes):
    return ", ".join(f"{name.rpartition('-')[2]} {size:.0f}" for name, size in sizes.items())


def megabytes(services, field):
    status = {replica.name: Path(f"/proc/{replica.child.pid}/status").read_text() for replica in services.replicas}
    return {name: int(re.search(rf"{field}:\s*(\d+)", text)[1]) * 1024 / 1e6 for name, text in status.items()}

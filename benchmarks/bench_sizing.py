"""What one region costs at each stage, on real Kafka and S3, and what follows for many. docs/sizing.md quotes it.

The region is simulated: 200 × 200 cells, 50 stations, 48 leads of temperature, and 60 days of four runs.
"""

import math
import os
import statistics
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench_ingest import CORNERS, full_size_archive
from benchmarks.bench_services import deployed, megabytes, running_servers, wait_for_runs
from benchmarks.harness import Row, in_fresh_process
from fieldcast.nwp.runs import ingest
from fieldcast.store.opening import open_store
from infra.servers import BUCKET
from tests.nwp.made_grib import RUN, region_at
from tests.services.feeding import Feed
from tests.standin import StandIn

DAYS, RUNS_A_DAY, TIMED_RUNS = 60, 4, 5
ISSUES_A_DAY = RUNS_A_DAY + 18
"""With the hourly updates from 15:00 to 09:00."""
MAP_DAYS, BURST_S, LINK_BYTES_S = 14, 15 * 60, 1e9 / 8
REAL_RUN_BYTES = 234e6
"""48 times the default fields' share of a real GFS index. The stand-in's fields pack smaller."""
STAGES = ("feature-assembler", "backbone-inference", "knn-superres", "publisher")


def measure():
    with running_servers() as (folder, variables, s3):
        # The manifests' own limits on threads.
        own = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2", "FIELDCAST_POLL_INTERVAL": "5s"}
        rows, seconds, stored = _services(folder / "sizing", variables | own, s3.client())
    files, _ = full_size_archive()
    with StandIn(files) as host:
        (wall, cpu), peak = in_fresh_process(_ingest, host.url)
    detail = f"{cpu:.1f} CPU s, peak {peak:.0f} MB, {host.bytes_sent / 1e6:.0f} MB downloaded"
    rows.append(Row("gfs-ingest, a run of global fields", wall, "s", detail=detail))
    seconds["gfs-ingest"] = wall + REAL_RUN_BYTES / LINK_BYTES_S
    return rows + [_calculated(regions, seconds, stored) for regions in (10, 100, 1000)]


def _services(folder, variables, bucket):
    region = {"days": DAYS + 2, "runs_per_day": RUNS_A_DAY, "leads": 48, "cells": 200, "stations": 50}
    feed = Feed(folder / "regions/one", history=DAYS * RUNS_A_DAY, **region)
    with deployed(folder, variables) as services:
        wait_for_runs(services, 1)
        training, before, stored = services["trainer"].events("done")[0]["seconds"], _cpu(services), _bytes(bucket)
        for count in range(2, TIMED_RUNS + 2):
            # So that the next poll reads the 60 days of readings again.
            feed.file.with_name("observations.csv").touch()
            feed.arrive()
            wait_for_runs(services, count)
        cpu, stored = _cpu(services), _bytes(bucket) - stored
        time.sleep(2)
        idle, peak = megabytes(services, "VmRSS"), megabytes(services, "VmHWM")
        jobs = {name: [event["seconds"] for event in services[name].events("done")] for name in cpu}
    seconds = {name: statistics.median(jobs[name][-TIMED_RUNS:]) for name in (*STAGES, "trainer")}
    seconds["station-feeder"] = max(jobs["station-feeder"][1:])
    memory = {name: f"idle {idle[name]:.0f} MB, peak {peak[name]:.0f} MB" for name in cpu}
    rows = [
        Row(name, each, "s", detail=f"{(cpu[name] - before[name]) / TIMED_RUNS:.2f} CPU s a run, {memory[name]}")
        for name, each in seconds.items()
    ]
    rows.append(Row("A training", training, "s", detail=f"gfs-ingest on local files: {memory['gfs-ingest']}"))
    seconds["trainer"] = training
    stored = {kind: size / TIMED_RUNS for kind, size in stored.items()}
    kinds = ", ".join(f"{kind} {size / 1e3:,.0f} kB" for kind, size in stored.items())
    return [*rows, Row("Stored for a run", sum(stored.values()) / 1e6, "MB", detail=kinds)], seconds, stored


def _calculated(regions, seconds, stored):
    """Every region falls due at once, and each stage is to work that off within BURST_S."""
    replicas = {name: math.ceil(regions * seconds[name] / BURST_S) for name in ("gfs-ingest", *STAGES, "trainer")}
    by_run = sum(stored.get(kind, 0) for kind in ("runs", "samples"))
    daily = by_run * RUNS_A_DAY + (sum(stored.values()) - by_run - stored["maps"]) * ISSUES_A_DAY
    maps = regions * stored["maps"] * ISSUES_A_DAY * MAP_DAYS
    detail = f"{', '.join(f'{name} {count}' for name, count in replicas.items())}; maps {maps / 1e9:,.0f} GB"
    return Row(f"Calculated for {regions:,} regions", regions * daily * 365 / 1e9, "GB a year", detail=detail)


def _cpu(services):
    fields = {each.name: Path(f"/proc/{each.child.pid}/stat").read_text().split() for each in services.replicas}
    return {name: (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK") for name, stat in fields.items()}


def _bytes(bucket):
    sizes = Counter()
    for found in bucket.list_objects(BUCKET, "sizing/one/", recursive=True):
        sizes[found.object_name.split("/")[2]] += found.size
    return sizes


def _ingest(url):
    os.environ["FIELDCAST_GFS_MIRRORS"] = url
    with TemporaryDirectory() as scratch:
        region, store = region_at(Path(scratch), CORNERS), open_store(Path(scratch) / "store")
        wall, cpu = time.perf_counter(), time.process_time()
        ingest(region, store, RUN)
        return time.perf_counter() - wall, time.process_time() - cpu

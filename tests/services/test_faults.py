"""The real stages on real servers. `make test-faults` runs the full form, and `make test` a short one."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event
from time import monotonic

import numpy as np
import pytest
from rasterio import MemoryFile

from fieldcast.errors import StoreUnavailableError
from fieldcast.issuing.manifests import latest_manifest, manifest_key
from fieldcast.region import load_region
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.manifest import Manifest
from fieldcast_schemas.messages import FeaturesReady, ForecastPublished, RunDue
from fieldcast_schemas.topics import INTERNAL, key_of
from fieldcast_services import feature_assembler, forecast, gfs_ingest
from fieldcast_services.commands.dead_letters import list_letters
from fieldcast_services.commands.inputs import store_inputs
from fieldcast_services.context import Context
from fieldcast_services.runtime.catalogue import SERVICES
from infra.processes import wait_for
from tests.services import wire
from tests.services.conftest import FULL
from tests.services.feeding import Feed
from tests.services.trapped import POINTS

LEADS, STATIONS = 6, 9
CONSUMERS = {name: service.feed for name, service in SERVICES.items() if service.feed in INTERNAL}


def objects_of(manifest):
    return [manifest.inputs, manifest.stations, manifest.picture, *(each.file for each in manifest.maps)]


def announced():
    return {(message.region, message.init_time) for message in wire.messages(ForecastPublished)}


def test_the_products_of_real_regions_equal_those_of_one_process(deploy, store, real_data, tmp_path):
    files = [real_data / "cases" / name / "region.toml" for name in ("brno", "pnw")]
    services = deploy(FIELDCAST_REGIONS=":".join(map(str, files)))
    for name in SERVICES:
        services.add(name)
    folder = open_store(tmp_path / "store")
    expected = [forecast(file, store=folder) for file in files]

    wait_for(lambda: len(announced()) == 2, "both forecasts", every=1)

    published = sorted(wire.messages(ForecastPublished), key=lambda message: message.region)
    for ours, theirs in zip(published, expected, strict=True):
        differing = {"published_at", "store"}
        assert ours.model_dump(exclude=differing) == theirs.model_dump(exclude=differing)
        assert [store.get(ref) for ref in objects_of(ours)] == [folder.get(ref) for ref in objects_of(theirs)]
    assert published[1].model_version


def test_bad_messages_are_set_aside_and_published_once_mended(deploy, store, tmp_path):
    feed = Feed(tmp_path / "hills", history=5, days=5, cells=None)
    region = load_region(feed.file)
    context = Context(store, {region.name: region})
    store_inputs(region, store, context.now())
    runs = [RunDue(region=region.name, init_time=t, issue_time=region.forecast.issue_time(t)) for t in feed.arrived]
    stored = [gfs_ingest.handle(run, context)[0] for run in runs]
    malformed, newer, missing, corrupt, later = (feature_assembler.handle(run, context)[0] for run in stored)
    saved = {message.inputs.key: store.get(message.inputs) for message in (missing, corrupt)}
    for key in saved:
        store.delete(key)
    store.create(corrupt.inputs.key, saved[corrupt.inputs.key].replace(b"hills", b"hulls"))
    services = deploy()
    for name in ("backbone-inference", "knn-superres", "publisher"):
        services.add(name)

    bodies = [
        malformed.model_dump_json()[:-20],
        newer.model_dump_json().replace('"version":1', '"version":2'),
        *(message.model_dump_json() for message in (missing, corrupt, later)),
    ]
    # On one partition, so that the good message is behind the bad ones.
    wire.send(*((FeaturesReady, key_of(later), body.encode()) for body in bodies))

    assert wait_for(announced, "the later run", every=0.5) == {("hills", later.init_time)}
    letters = list_letters()
    causes = ["Invalid JSON", "version: Input should be 1", "is not in s3://", "does not match its checksum"]
    assert [cause in letter.cause for cause, letter in zip(causes, letters, strict=True)] == [True] * 4

    for key, data in saved.items():
        store.delete(key)
        store.create(key, data)
    first_try = wire.fieldcast("dead-letters", "replay")
    assert (first_try.returncode, first_try.stdout.count("kept:"), first_try.stdout.count("replayed")) == (1, 2, 2)
    for letter, mended in zip(letters[:2], (malformed, newer), strict=True):
        (file := tmp_path / "mended.json").write_text(mended.model_dump_json())
        assert wire.fieldcast("dead-letters", "replay", letter.id, "--message", file).returncode == 0

    wait_for(lambda: announced() == {("hills", time) for time in feed.arrived}, "every run", every=0.5)
    assert list_letters() == []
    assert latest_manifest(store, "hills").init_time == later.init_time


class Trial:
    """All seven services, fed in waves, and started again whenever they die."""

    def __init__(self, deploy, folder, *, regions, days, history):
        self.feeds = [
            Feed(folder / "regions" / f"region-{n}", history=history, days=days, runs_per_day=4, seed=n)
            for n in range(regions)
        ]
        self.first, self.chance, self.traps = self.feeds[0].arrived[-1], random.Random(0), folder / "traps"
        self.traps.mkdir()
        self.services = deploy(
            "trapped.py",
            TRAPS=str(self.traps),
            FIELDCAST_REGIONS=str(folder / "regions"),
            FIELDCAST_ISSUE_FROM=self.first.isoformat(),
            FIELDCAST_SESSION_TIMEOUT="3s",
        )

    @property
    def runs(self):
        return {(feed.name, time) for feed in self.feeds for time in feed.arrived if time >= self.first}

    def feed(self, count):
        """Hand over each region's next runs, out of order."""
        for feed in self.feeds:
            for left in range(min(count, len(feed.waiting)), 0, -1):
                feed.arrive(self.chance.randrange(left))

    def set_traps(self, points):
        for name, point in zip(SERVICES, points, strict=False):
            # The trainer announces nothing.
            (self.traps / name).write_text(POINTS[0] if name == "trainer" else point)

    def repeat_messages(self, count):
        sent = [message for kind in INTERNAL for message in wire.messages(kind)]
        wire.send(*self.chance.sample(sent, min(count, len(sent))))

    def until(self, condition, what):
        wait_for(lambda: self.services.revive() or condition(), what, seconds=480, every=1)

    def until_published(self):
        self.until(lambda: announced() >= self.runs and not any(self.traps.iterdir()), "every run and every kill")

    @contextmanager
    def mid_work(self, count):
        """Feed runs, enter when the first of them has its features, and wait for all of them afterwards."""
        before = len(self.services["feature-assembler"].events("done"))
        self.feed(count)
        wait_for(lambda: len(self.services["feature-assembler"].events("done")) > before, "work", every=0.02)
        yield
        self.until_published()


@contextmanager
def reading_latest(store, regions):
    """Do as a reader of the bucket would, all the while, and yield the runs that it saw as each region's latest."""
    seen, done = {region: [] for region in regions}, Event()

    def watch():
        while not done.wait(0.2):
            for region, times in seen.items():
                with suppress(StoreUnavailableError):
                    latest = latest_manifest(store, region)
                    if times[-1:] != [latest.init_time] if latest else times:
                        assert latest, f"{region} lost its latest forecast"
                        assert all(store.get(ref) for ref in objects_of(latest))
                        times.append(latest.init_time)

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield seen
        finally:
            done.set()
        watching.result()


def assert_whole(store, message):
    assert Manifest.model_validate(dict(message)) == store.find(manifest_key(message), Manifest)
    table = from_parquet(store.get(message.stations))
    assert len(table) == LEADS * STATIONS
    assert table["value"].notna().all()
    assert store.get(message.picture).startswith(b"\x89PNG")
    assert {each.statistic for each in message.maps} == {"value", "q10", "q90", "raw"}
    for each in message.maps:
        with MemoryFile(store.get(each.file)) as file, file.open() as raster:
            assert np.isfinite(raster.read()).any(axis=(1, 2)).tolist() == [True] * LEADS


@pytest.mark.timeout(2400 if FULL else 600)
def test_every_run_is_published_whole_through_kills_outages_and_repeats(deploy, store, kafka, s3_server, tmp_path):
    if FULL:
        trial, wave = Trial(deploy, tmp_path, regions=3, days=18, history=1), 12
    else:
        trial, wave = Trial(deploy, tmp_path, regions=2, days=6, history=18), 2
    # One kill of each service in each wave: three on one message would rightly make it a dead letter.
    waves = [[point] * len(SERVICES) for point in POINTS] if FULL else [POINTS * len(SERVICES)]

    with reading_latest(store, [feed.name for feed in trial.feeds]) as latest:
        for number, points in enumerate(waves):
            trial.set_traps(points)
            trial.feed(wave)
            for name in SERVICES if number == 0 else ():
                trial.services.add(name)
            trial.until_published()
        with trial.mid_work(wave):
            kafka.kill()
            kafka.start()
            trial.repeat_messages(10 * wave)
        with trial.mid_work(wave):
            s3_server.kill()
            back = monotonic() + (30 if FULL else 0)
            trial.until(lambda: monotonic() > back, "the end of the outage")
            s3_server.start()
        trial.repeat_messages(10 * wave)
        trial.feed(wave)
        trial.until_published()
        trial.until(lambda: all(wire.caught_up(name, kind) for name, kind in CONSUMERS.items()), "empty queues")

    copies = defaultdict(list)
    for record in wire.read(ForecastPublished):
        message = ForecastPublished.model_validate_json(record.value)
        copies[message.region, message.init_time].append((dict(record.headers)["ce_id"].decode(), message))
    assert copies.keys() == trial.runs
    assert len(copies) >= (200 if FULL else 14)
    assert any(len(repeats) > 1 for repeats in copies.values())
    for first, *repeats in copies.values():
        assert first[0] == first[1].id
        assert all(repeat == first for repeat in repeats)
        assert_whole(store, first[1])
    for feed in trial.feeds:
        assert latest[feed.name] == sorted(latest[feed.name])
        assert latest_manifest(store, feed.name).init_time == max(feed.arrived)
    assert list_letters() == []

    starts = {name: len(trial.services[name].events("ready")) for name in SERVICES}
    assert starts == dict.fromkeys(SERVICES, 1 + len(waves)), "a service died of something other than a kill"
    assert any(event["dependency"] == "store" for name in CONSUMERS for event in trial.services[name].events("waiting"))
    versions = {first.model_version for (_, first), *_ in copies.values() if first.region == "region-0"} - {None}
    # In the short trial, whether a second model is trained and wins hangs on the order in which the runs are taken.
    assert len(versions) >= (2 if FULL else 1)

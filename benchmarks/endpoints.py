"""Every route of the API, asked first of a server that has read nothing and then again, on stores of five sizes."""

import tempfile
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np

from benchmarks.harness import Row, median_seconds
from benchmarks.histories import Size
from fieldcast.issuing.manifests import manifest_key, stem
from fieldcast.simulation.landscape import BOX
from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast.store.folder import FolderStore
from fieldcast_services import forecast
from fieldcast_services.api.server import serving
from fieldcast_services.api.settings import ApiSettings

CYCLE, MADE_RUNS, RUNS_WITH_OWN_MAP = timedelta(hours=6), 2, 32
LAT, LON = 36.6, -84.2


class Timing(NamedTuple):
    cold_s: float
    warm_s: float
    calls: int
    """To the store, the first time."""


def rows():
    with tempfile.TemporaryDirectory() as name:
        usual = Path(name, "usual")
        first = write_store(usual, Size())
        yield from _slowest("the usual size", short := timings(usual), cold_s=2, warm_s=0.1)
        add_history(FolderStore(usual / "store"), first, range(4 * Size().days, 40 * Size().days))
        yield from _slowest("30 years of history", long := timings(usual), cold_s=2, warm_s=0.1)
        more = max(long[route].calls - short[route].calls for route in long)
        yield Row("further calls to the store with 30 years", more, "", at_most=0, detail="of any route, against 3")
        for label, size, cold_s, warm_s in (
            ("a small region", Size(stations=9, cells=20, leads=18, days=3), 1, 0.1),
            ("360 stations", Size(stations=360), 2, 0.1),
            ("400,000 cells", Size(cells=632), 10, 0.5),
        ):
            write_store(Path(name, label), size)
            yield from _slowest(label, timings(Path(name, label)), cold_s, warm_s)


def _slowest(label, found, cold_s, warm_s):
    for state, bound in (("cold", cold_s), ("warm", warm_s)):
        seconds, route = max((getattr(timing, f"{state}_s"), route) for route, timing in found.items())
        yield Row(f"the slowest route, {state}: {label}", 1000 * seconds, "ms", at_most=1000 * bound, detail=route)


def write_store(folder, size):
    """The pipeline makes the newest forecasts. Those before are copies of its first, moved back in time."""
    shape = {"leads": size.leads, "cells": size.cells, "stations": size.stations}
    region = write_simulated_region(folder, days=3, runs_per_day=4, fields=4, **shape)
    runs = (LAST_RUN - back * CYCLE for back in reversed(range(MADE_RUNS)))
    first, *_ = (forecast(region, run=run, store=folder / "store") for run in runs)
    add_history(FolderStore(folder / "store"), first, range(1, 4 * size.days))
    return first


def add_history(store, manifest, cycles_back):
    for back in cycles_back:
        copy = _moved(manifest, -back * CYCLE)
        if back <= RUNS_WITH_OWN_MAP:
            # A trailing byte makes the map another object, which no cache can share.
            own, *others = copy.maps
            file = store.put(stem(copy, "maps"), ".tif", store.get(own.file) + bytes([back]))
            copy = copy.model_copy(update={"maps": [own.model_copy(update={"file": file}), *others]})
        # Without the store's wait for the disk, which would take minutes.
        (path := store.root / manifest_key(copy)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(copy.model_dump_json())


def _moved(manifest, by):
    times = {name: getattr(manifest, name) + by for name in ("init_time", "issue_time", "published_at", "expires_at")}
    times["valid_times"] = [each + by for each in manifest.valid_times]
    if frost := manifest.frost:
        days = timedelta(days=by.days)
        nights = [each.model_copy(update={"start": each.start + days, "end": each.end + days}) for each in frost.nights]
        times["frost"] = frost.model_copy(update={"nights": nights})
    return manifest.model_copy(update=times)


def requests():
    """Return an address for each route, by name."""
    random = np.random.default_rng(0)
    lats, lons = (random.uniform(BOX[axis], BOX[axis + 2], 100).round(4).tolist() for axis in (1, 0))
    point, region = f"latitude={LAT}&longitude={LON}", "/v1/regions/simulated"
    many = f"latitude={','.join(map(str, lats))}&longitude={','.join(map(str, lons))}"
    position, run = "/edr/collections/simulated/position?coords=", f"{region}/runs/latest"
    files = ("temperature.tif", "temperature.nc", "night_minimum.nc", "stations.csv", "observations.csv", "map.png")
    parts = ("", "/runs", "/runs/latest", "/stations", "/stations/SIM01", "/fields", "/alerts", "/scores")
    plain = ("/", "/libraries/plotly.js", "/openapi.json", "/readyz", "/v1/regions", "/edr/collections")
    return {
        "a point": f"/v1/forecast?{point}&hourly=temperature_2m&daily=frost_probability",
        "a point with the past week": f"/v1/forecast?{point}&hourly=temperature_2m&past_days=7",
        "a point with the past month": f"/v1/forecast?{point}&hourly=temperature_2m&past_days=31",
        "100 points": f"/v1/forecast?{many}&hourly=temperature_2m",
        "EDR, a point": f"{position}POINT({LON} {LAT})",
        "EDR, 100 points": f"{position}MULTIPOINT({','.join(f'{x} {y}' for x, y in zip(lons, lats, strict=True))})",
        "/point": f"{region}/point?{point}",
        "a tile": f"{run}/tiles/temperature/2/9/136/199.png?scale=2",
        "a tile of shade": f"{run}/tiles/hill_shade/9/136/199.png?scale=2",
        **{f"/layers/{name}": f"{region}/layers/{name}" for name in ("temperature", "night_minimum")},
        **{name: f"{run}/files/{name}" for name in files},
        **{part or "a region": region + part for part in parts},
        **{path: path for path in plain},
    }


class CountingStore(FolderStore):
    """Counts what would be requests to S3."""

    def __init__(self, root):
        super().__init__(root)
        self.plain, self.calls = FolderStore(root), []

    def read(self, key):
        self.calls.append(key)
        return self.plain.read(key)

    def keys(self, folder):
        self.calls.append(folder)
        return self.plain.keys(folder)

    def children(self, folder):
        self.calls.append(folder)
        return self.plain.children(folder)


def timings(folder):
    """Return each route's `Timing`, by name."""
    return {name: _timing(CountingStore(folder / "store"), path) for name, path in requests().items()}


def _timing(store, path):
    def ask():
        client.get(path).raise_for_status()

    settings = ApiSettings(port=0, refresh=timedelta(hours=1))
    with serving(store, settings) as address, httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        client.get("/healthz")
        store.calls.clear()
        cold_s, calls = median_seconds(ask, 1), len(store.calls)
        return Timing(cold_s, median_seconds(ask, 3), calls)

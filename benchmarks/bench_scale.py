"""Simulated regions at full size: three years of history, and a map of New York State's size."""

import tempfile
import time
from collections import Counter
from datetime import timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Row, in_fresh_process, median_seconds
from fieldcast.hindcast import replay
from fieldcast.manifests import latest_manifest
from fieldcast.models.training import fit_models
from fieldcast.nwp.stored import StoredRun, save, stem
from fieldcast.region import load_region
from fieldcast.simulation import sensors, weather
from fieldcast.simulation.landscape import Landscape
from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast.store.folder import FolderStore
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import to_parquet
from fieldcast_schemas.messages import RunDue
from fieldcast_services import train
from fieldcast_services.commands.hindcast import whole_history
from fieldcast_services.commands.inputs import store_inputs
from fieldcast_services.context import Context
from fieldcast_services.runtime.local import run_pipeline

STATIONS, LEADS, RUNS_PER_DAY, GRIB_DAYS = 36, 48, 4, 2


def usual_region(folder, days):
    """Store a history. Only its newest runs are GRIB files: the rest are values at stations, as training reads them."""
    path = write_simulated_region(
        folder, days=GRIB_DAYS, runs_per_day=RUNS_PER_DAY, leads=LEADS, cells=200, stations=STATIONS
    )
    placing, random = np.random.default_rng(0).spawn(2)
    places = Landscape.load().place_stations(STATIONS, placing)
    runs = pd.date_range(end=LAST_RUN - timedelta(days=GRIB_DAYS), periods=days * RUNS_PER_DAY, freq="6h")
    hours = pd.date_range(runs[0], runs[-1] + timedelta(hours=LEADS), freq="h")
    state = weather.regional_weather(hours, hours[-1], random)
    past = state[: runs[-1]]
    readings = sensors.readings(weather.at_stations(past, places, random), past.index, places.index)
    readings.to_parquet(folder / "earlier.parquet")
    path.write_text(path.read_text() + '\n[[observations]]\nsource = "table"\npath = "earlier.parquet"\n')
    region, store = load_region(path), open_store(folder / "store")
    for run in runs.to_pydatetime():
        ahead = state[run:].iloc[1 : LEADS + 1]
        made = weather.model_run(ahead, places["lat"].to_numpy(), places["lon"].to_numpy(), random)
        keys = {"station": np.tile(places.index, LEADS), "init_time": run, "valid_time": ahead.index.repeat(STATIONS)}
        values = {name: np.broadcast_to(each, (LEADS, STATIONS)).ravel().astype("f4") for name, each in made.items()}
        data = store.put(stem(region, run), ".parquet", to_parquet(pd.DataFrame(keys | values)))
        save(region, store, StoredRun(init_time=run, gridded=False, data=data, valid_times=list(ahead.index)))
    store_inputs(region, store, LAST_RUN + timedelta(days=1))


def training_seconds(folder):
    return median_seconds(lambda: train(folder / "region.toml", store=folder / "store"), 1)


def live_run(folder, repeats=5):
    """Return the seconds of a warm process's run, and how many calls it makes to the store."""
    region, minutes, calls = load_region(folder / "region.toml"), count(1), Counter()
    context = Context(open_store(folder / "store"), {region.name: region})

    def issue():
        # A new issue time each, so that no stage finds its own record.
        later = region.forecast.issue_time(LAST_RUN) + timedelta(minutes=next(minutes))
        run_pipeline(RunDue(region=region.name, init_time=LAST_RUN, issue_time=later), context)

    def counted(name):
        plain = getattr(FolderStore, name)
        return lambda *arguments: calls.update([name]) or plain(*arguments)

    issue()
    with patch.multiple(FolderStore, **{name: counted(name) for name in ("read", "create", "keys", "children")}):
        seconds = median_seconds(issue, repeats)
    assert latest_manifest(context.store, region.name).model_version
    return seconds, calls.total() / repeats


def hindcast_seconds(folder):
    """Return the seconds of a year's hindcast, less those of its fits."""
    region, start, begun = load_region(folder / "region.toml"), LAST_RUN - timedelta(days=365), time.perf_counter()
    history = whole_history(region, start, folder / "store")
    loading, models = time.perf_counter() - begun, fit_models(region, history, start)
    runs = history.init_time[history.init_time >= start.timestamp()]
    with patch("fieldcast.hindcast.reigns", lambda *_: [(models, *each[[0, -1]]) for each in np.array_split(runs, 12)]):
        return loading + median_seconds(lambda: replay(region, history, start), 1)


def large_region(folder):
    targets = ("temperature", "wind_speed", "precipitation")
    path = write_simulated_region(folder, days=8, leads=18, cells=1140, stations=127, targets=targets, source="hrrr")
    train(path, store=folder / "store")


def measure():
    with tempfile.TemporaryDirectory() as name:
        short, long, large = (Path(name, each) for each in ("short", "long", "large"))
        for folder, days in ((short, 100), (long, 3 * 365)):
            in_fresh_process(usual_region, folder, days)
            seconds, peak_mb = in_fresh_process(training_seconds, folder)
        yield Row("training on three years", seconds, "s", at_most=180, detail="from the store")
        yield Row("its memory", peak_mb, "MB", at_most=4000)
        (before, few), (seconds, calls) = (in_fresh_process(live_run, each)[0] for each in (short, long))
        yield Row("a live run with three years stored", seconds, "s", at_most=3, detail=f"{before:.2f} s with 100 days")
        yield Row("its calls to the store", calls, "", at_most=1.1 * few, detail=f"{few:.0f} with 100 days")
        yield Row("a year's hindcast, besides its fits", in_fresh_process(hindcast_seconds, long)[0], "s", at_most=120)
        in_fresh_process(large_region, large)
        (seconds, _), peak_mb = in_fresh_process(live_run, large, 1)
        yield Row("a run of 1.3M cells, 127 stations, 3 variables and 18 leads", seconds, "s", at_most=30)
        yield Row("its memory", peak_mb, "MB", at_most=1500)

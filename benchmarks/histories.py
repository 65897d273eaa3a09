"""Simulated regions with a long history in their store."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from fieldcast.features.history import WINDOW
from fieldcast.models.cards import TRAINING_SPAN
from fieldcast.nwp.stored import StoredRun, save, stem
from fieldcast.region import load_region
from fieldcast.simulation import sensors, weather
from fieldcast.simulation.landscape import Landscape
from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import to_parquet
from fieldcast_services.commands.inputs import store_inputs

RUNS_PER_DAY, GRIB_DAYS = 4, 2
OLDEST_READ = LAST_RUN - TRAINING_SPAN - 3 * WINDOW
"""No benchmark reads the values of an earlier run, so those are only recorded."""


class Size(NamedTuple):
    stations: int = 36
    cells: int = 200
    """Along each side."""
    leads: int = 48
    days: int = 3 * 365


def write_history(folder, size):
    """Only the newest runs are GRIB files: the rest are values at stations, as training reads them."""
    shape = {"leads": size.leads, "cells": size.cells, "stations": size.stations}
    path = write_simulated_region(folder, days=GRIB_DAYS, runs_per_day=RUNS_PER_DAY, **shape)
    placing, random = np.random.default_rng(0).spawn(2)
    places = Landscape.load().place_stations(size.stations, placing)
    runs = pd.date_range(end=LAST_RUN - timedelta(days=GRIB_DAYS), periods=size.days * RUNS_PER_DAY, freq="6h")
    hours = pd.date_range(runs[0], runs[-1] + timedelta(hours=size.leads), freq="h")
    state = weather.regional_weather(hours, hours[-1], random)
    past = state[: runs[-1]]
    readings = sensors.readings(weather.at_stations(past, places, random), past.index, places.index)
    readings.to_parquet(folder / "earlier.parquet")
    path.write_text(path.read_text() + '\n[[observations]]\nsource = "table"\npath = "earlier.parquet"\n')
    region, store = load_region(path), open_store(folder / "store")
    for run in runs.to_pydatetime()[::-1]:
        ahead = state[run:].iloc[1 : size.leads + 1]
        if run >= OLDEST_READ:
            data = store.put(stem(region, run), ".parquet", to_parquet(_run_table(run, ahead, places, random)))
        save(region, store, StoredRun(init_time=run, gridded=False, data=data, valid_times=ahead.index.to_pydatetime()))
    store_inputs(region, store, LAST_RUN + timedelta(days=1))


def _run_table(run, ahead, places, random):
    shape = len(ahead), len(places)
    made = weather.model_run(ahead, places["lat"].to_numpy(), places["lon"].to_numpy(), random)
    keys = {"station": np.tile(places.index, shape[0]), "init_time": run, "valid_time": ahead.index.repeat(shape[1])}
    return pd.DataFrame(keys | {name: np.broadcast_to(each, shape).ravel().astype("f4") for name, each in made.items()})

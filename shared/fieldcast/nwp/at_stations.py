"""Stored runs as values at stations."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from fieldcast.common.fingerprints import fingerprint
from fieldcast.errors import MissingObjectError
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.nwp.places import Places
from fieldcast.nwp.stored import READERS, StoredRun, stem
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.parquet import arrow_table, to_parquet

KIND = "samples"
"""Derived from the crops, so that history never reopens them. They can be deleted at any time."""
CACHE_BYTES = 256_000_000
_CACHE: LRUCache[tuple[str, ...], Forecasts] = LRUCache(CACHE_BYTES, lambda run: run.nbytes)
_LOCK = Lock()


def at_stations(region: Region, store: Store, runs: Sequence[StoredRun], stations: pd.DataFrame) -> Forecasts:
    """Return some runs, which must be ascending, at a list's stations. Every target has a field."""
    leads = {int((time - run.init_time).total_seconds()) for run in runs for time in run.valid_times}
    init_time = np.array([run.init_time.timestamp() for run in runs], np.int64)
    forecasts = Forecasts.blank(init_time, np.array(sorted(leads), np.int64), len(stations), region.targets)
    places = Places.of_stations(stations)
    where = fingerprint(places.stations, places.lat.tolist(), places.lon.tolist(), region.forecast.sampling)

    @cached(_CACHE, key=lambda run: (store.location, stem(region, run.init_time), run.data.sha256, where), lock=_LOCK)
    def read(run: StoredRun) -> Forecasts:
        data = _samples(region, store, run, places, where) if run.gridded else store.get(run.data)
        return Forecasts.of_table(arrow_table(data), stations.index)

    with ThreadPoolExecutor(READERS) as pool:
        for part in pool.map(read, runs if len(stations) else []):
            forecasts.insert(part)
    return forecasts


def forget_runs() -> None:
    """Free the memory of the runs that were read. Other threads may be reading."""
    with _LOCK:
        _CACHE.clear()


def _samples(region: Region, store: Store, run: StoredRun, places: Places, where: str) -> bytes:
    key = f"{stem(region, run.init_time, KIND)}-{run.data.sha256[:16]}-{where}.parquet"
    try:
        return store.read(key)
    except MissingObjectError:
        data = to_parquet(_sampled(region, store, run, places))
        store.create(key, data)
        return data


def _sampled(region: Region, store: Store, run: StoredRun, places: Places) -> pd.DataFrame:
    # Imported here, since a region with a table has no use for xarray and HDF5.
    from fieldcast.nwp.sampling import domain_of, open_crop, sample

    crop = open_crop(store, run)
    places.require_within(domain_of(crop))
    values = sample(crop, places.lat, places.lon, sorted(map(str, crop.data_vars)), region.forecast.sampling)
    times = pd.DatetimeIndex(np.tile(crop["valid_time"].values, len(places.stations)), tz="UTC")
    keys = {
        "station": np.repeat(places.stations, len(run.valid_times)),
        "init_time": run.init_time,
        "valid_time": times,
    }
    return pd.DataFrame(keys | {name: array.T.ravel() for name, array in values.items()})

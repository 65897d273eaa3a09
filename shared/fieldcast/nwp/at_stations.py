"""Stored runs as one table of values at stations."""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from cachetools import LRUCache, cached

from fieldcast.errors import MissingObjectError
from fieldcast.nwp.places import Places
from fieldcast.nwp.stored import StoredRun, fingerprint, stem
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.parquet import to_parquet

KIND = "samples"
"""Derived from the crops, so that history never reopens them. They can be deleted at any time."""
CACHE_BYTES = 256_000_000

_TIME = pa.timestamp("us", "UTC")
_KEYS = [("station", pa.large_string()), ("init_time", _TIME), ("valid_time", _TIME)]


def at_stations(region: Region, store: Store, runs: Sequence[StoredRun], stations: pd.DataFrame) -> pd.DataFrame:
    """Return station, init_time, valid_time and a float32 column per variable, sorted on the first three.

    Every target has a column. A variable that only some runs have is NaN in the others.
    """
    stations = stations.sort_index()
    places = Places.of_stations(stations)
    where = fingerprint(places.stations, places.lat.tolist(), places.lon.tolist(), region.forecast.sampling)
    tables = [pa.schema(_KEYS + [(name, pa.float32()) for name in region.targets]).empty_table()]
    if len(stations):
        tables += [_rows(region, store, run, places, where) for run in sorted(runs, key=lambda run: run.init_time)]
    table = pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    tables.clear()
    rank = pc.index_in(table["station"], pa.array(places.stations, pa.large_string())).fill_null(-1).to_numpy()
    # A table's stored runs can hold stations that have since left the list.
    order = np.argsort(rank, kind="stable")[np.count_nonzero(rank < 0) :]
    table = table.take(order)
    return table.to_pandas(use_threads=False, split_blocks=True, self_destruct=True)


def _rows(region: Region, store: Store, run: StoredRun, places: Places, where: str) -> pa.Table:
    if not run.gridded:
        return _table(store.location, run.data.key, lambda: store.get(run.data))
    key = f"{stem(region, run.init_time, KIND)}-{run.data.sha256[:16]}-{where}.parquet"

    def read() -> bytes:
        try:
            return store.read(key)
        except MissingObjectError:
            data = to_parquet(_sampled(region, store, run, places))
            store.create(key, data)
            return data

    return _table(store.location, key, read)


CACHE: LRUCache[tuple[str, str], pa.Table] = LRUCache(CACHE_BYTES, lambda table: table.nbytes)


@cached(CACHE, key=lambda location, key, _: (location, key), lock=Lock())
def _table(location: str, key: str, read: Callable[[], bytes]) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(read())).read(use_threads=False).replace_schema_metadata()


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

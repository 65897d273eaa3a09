"""Runs in the store. A run can be stored several times, from mended files or other settings: the last one wins."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Lock

from cachetools import LRUCache, cached

from fieldcast.common.times import as_utc, stamp
from fieldcast.nwp.geometry import Extent
from fieldcast.region import Region
from fieldcast.store.base import Store, day_prefix, reference
from fieldcast_schemas.base import ObjectRef, Record, UtcTime

KIND = "runs"
READERS = 8
"""Threads that read a history, which from a bucket is mostly waiting."""
CACHED_RECORDS = 2048
"""Above the 1,440 hourly runs of a live forecast's 60 days."""


class StoredRun(Record):
    """Describes one run's data."""

    init_time: UtcTime
    gridded: bool
    data: ObjectRef
    """CF NetCDF when gridded, else the Parquet rows of a table."""
    valid_times: list[UtcTime]
    missing_leads: list[int] = []
    """In hours."""
    missing_predictors: list[str] = []
    """Absent at some leads or at all."""
    blanked_cells: dict[str, int] = {}
    """By variable: the values left out because a total fell from one lead to the next."""
    source: str = "table"
    variables: list[str] = []
    """Those that were asked of a gridded model."""
    extent: Extent | None = None
    fingerprint: str = ""
    """Of the files and settings that it was made from."""

    @property
    def leads(self) -> list[int]:
        """In whole hours."""
        return [int((time - self.init_time).total_seconds() // 3600) for time in self.valid_times]


def stem(region: Region, init_time: datetime, kind: str = KIND) -> str:
    """Return how the keys of a run's objects start."""
    return f"{day_prefix(region.name, kind, as_utc(init_time))}/{stamp(init_time)}"


def save(region: Region, store: Store, run: StoredRun) -> ObjectRef:
    """Write a run's record, after its data, so that it wins over the earlier ones."""
    revision = len(_record_keys(region, store, run.init_time))
    return store.put(
        f"{stem(region, run.init_time)}-{revision:04d}-{run.fingerprint}", ".json", run.model_dump_json().encode()
    )


def find_run(region: Region, store: Store, init_time: datetime) -> tuple[ObjectRef, StoredRun] | None:
    """Return a run's standing record, if it has one."""
    keys = _record_keys(region, store, init_time)
    return _read(store, keys[-1]) if keys else None


def stored_runs(region: Region, store: Store, start: datetime | None, end: datetime) -> list[StoredRun]:
    """Return the standing record of each run from `start` (None: the beginning) to `end`, inclusive and ascending."""
    with ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(lambda key: _read(store, key)[1], _standing(region, store, start, end).values()))


def outdated(region: Region, store: Store, states: Mapping[datetime, str | None]) -> list[datetime]:
    """Return the runs that are not stored with these fingerprints. The keys tell, so no record is read."""
    standing = _standing(region, store, min(states), max(states))
    return [time for time, state in states.items() if f"-{state}-" not in standing.get(stem(region, time), "")]


def newest_stored(region: Region, store: Store, end: datetime) -> datetime | None:
    """Return the start of the last stored run up to a time."""
    if not (key := store.last_key(f"{region.name}/{KIND}", suffix=".json")):
        return None
    if (newest := _read(store, key)[1].init_time) <= end:
        return newest
    return max((run.init_time for run in stored_runs(region, store, None, end)), default=None)


def _standing(region: Region, store: Store, start: datetime | None, end: datetime) -> dict[str, str]:
    """Return the key of each run's standing record, by its stem."""
    first, last = stem(region, start) if start else "", stem(region, end)
    keys = store.keys_between(region.name, KIND, start and as_utc(start), as_utc(end))
    return {key[: len(last)]: key for key in keys if key.endswith(".json") and first <= key[: len(last)] <= last}


def _record_keys(region: Region, store: Store, init_time: datetime) -> list[str]:
    start = stem(region, init_time)
    return [key for key in store.children(start.rpartition("/")[0]) if key.startswith(start) and key.endswith(".json")]


@cached(LRUCache(CACHED_RECORDS), key=lambda store, key: (store.location, key), lock=Lock())
def _read(store: Store, key: str) -> tuple[ObjectRef, StoredRun]:
    data = store.read(key)
    return reference(key, data), StoredRun.model_validate_json(data)

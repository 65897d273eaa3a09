"""Runs from a table of forecasts at stations."""

from datetime import datetime
from functools import cached_property
from hashlib import sha256
from threading import Lock

import pandas as pd
from cachetools import LRUCache, cached

from fieldcast.errors import InputError
from fieldcast.nwp.source import LocalSource
from fieldcast.nwp.stored import StoredRun, fingerprint, stem
from fieldcast.nwp.table import read_forecast_table
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.parquet import to_parquet
from fieldcast.tables.files import matching


class TableSource(LocalSource):
    """Each run's rows are stored as Parquet."""

    @cached_property
    def _table(self) -> "_Table":
        return _read(self.region)

    def held(self) -> list[datetime]:
        return list(self._table.rows)

    def is_current(self, run: StoredRun) -> bool:
        return run.fingerprint == self._table.fingerprints.get(run.init_time)

    def read(self, store: Store, init_time: datetime) -> StoredRun:
        if init_time not in self._table.rows:
            raise self._no_such_run(init_time)
        rows = self._table.frame.take(self._table.rows[init_time]).reset_index(drop=True)
        return StoredRun(
            init_time=init_time,
            gridded=False,
            data=store.put(stem(self.region, init_time), ".parquet", to_parquet(rows)),
            valid_times=sorted(time.to_pydatetime() for time in rows["valid_time"].unique()),
            fingerprint=self._table.fingerprints[init_time],
        )


class _Table:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        groups = frame.groupby("init_time").indices
        self.rows = {pd.Timestamp(time).to_pydatetime(): groups[time] for time in sorted(groups)}
        # By content, so that appending today's run to the file leaves the stored ones as they are.
        hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
        columns = list(frame.columns)
        self.fingerprints = {
            time: fingerprint(columns, sha256(hashes[rows]).hexdigest()) for time, rows in self.rows.items()
        }


def _state(region: Region) -> str:
    paths = [section.path for section in (region.forecast, region.stations) if section and section.path]
    files = [file for path in paths for file in matching(path)]
    return fingerprint(region, [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


@cached(LRUCache(4), key=_state, lock=Lock())
def _read(region: Region) -> _Table:
    frame = read_forecast_table(region)
    if frame.empty:
        raise InputError(f"{region.forecast.path} has no rows of forecasts.")
    return _Table(frame)

"""Runs from a table of forecasts at stations."""

from datetime import datetime

from fieldcast.common.fingerprints import fingerprint
from fieldcast.nwp.source import LocalSource
from fieldcast.nwp.stored import StoredRun, stem
from fieldcast.nwp.table_files import table_files
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.parquet import to_parquet


class TableSource(LocalSource):
    """Each run's rows are stored as Parquet."""

    def __init__(self, region: Region, store: Store | None) -> None:
        super().__init__(region)
        self._files = table_files(region, store)

    def held(self) -> list[datetime]:
        return list(self._files.runs)

    def state(self, init_time: datetime) -> str | None:
        return fingerprint(*self._files.runs[init_time].values()) if init_time in self._files.runs else None

    def read(self, store: Store, init_time: datetime) -> StoredRun:
        if not (state := self.state(init_time)):
            raise self._no_such_run(init_time)
        rows = self._files.rows(init_time)
        return StoredRun(
            init_time=init_time,
            gridded=False,
            data=store.put(stem(self.region, init_time), ".parquet", to_parquet(rows)),
            valid_times=sorted(rows["valid_time"].unique().to_pydatetime()),
            fingerprint=state,
        )

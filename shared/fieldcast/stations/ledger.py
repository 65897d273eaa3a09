"""The stored readings: rows that are only ever added, in Parquet objects by the day of the reading.

A row says which file or server it came from (`origin`), and when. A correction is a row with a greater `revision`;
a row with no value withdraws a reading. Once a day has a few objects they are folded into one with all their rows,
so that reading a day takes a bounded number of requests.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from io import BytesIO
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache, cached
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from fieldcast.common.arrays import Ints
from fieldcast.errors import MissingObjectError
from fieldcast.stations.long_table import microseconds
from fieldcast.store.base import Store, day_prefix

KIND = "readings"
OBJECTS_A_DAY = 4
CACHE_BYTES = 128 * 2**20
DAY_US = 86_400 * 10**6
_NAMES = ["variable", "station", "origin"]
_TIME = pa.timestamp("us", "UTC")
_SCHEMA = pa.schema(
    {name: pa.dictionary(pa.int32(), pa.string()) for name in _NAMES}
    | {"time": _TIME, "value": pa.float32(), "quality": pa.int8(), "tally": pa.int8(), "delay_minutes": pa.uint16()}
    | {"received": _TIME, "revision": pa.int32()}
)

# Another process may fold a day between the listing and the reading.
listing_again = retry(retry=retry_if_exception_type(MissingObjectError), stop=stop_after_attempt(5), reraise=True)


@listing_again
def read_days(
    store: Store, region: str, first: date | None, last: date, wanted: Callable[[date], bool] = lambda _: True
) -> pd.DataFrame:
    """Return every row of some days, in the order in which each day's rows were added."""
    keys = [key for key in store.keys_between(region, KIND, first, last) if wanted(_day_of(key))]
    with ThreadPoolExecutor(8) as pool:
        tables = list(pool.map(lambda key: _read(store, key), keys))
    return pa.concat_tables([_SCHEMA.empty_table(), *tables]).drop_columns("received").to_pandas()


def append(store: Store, region: str, rows: pd.DataFrame, received: datetime) -> None:
    """Add rows. Of those for one reading, the later wins."""
    starts, days = _runs(rows)
    lengths, table = np.diff(starts, append=len(rows)), pa.Table.from_pandas(rows, preserve_index=False)

    def add(day: int, runs: Ints) -> None:
        before = np.cumsum(lengths[runs]) - lengths[runs]
        own = np.repeat(starts[runs] - before, lengths[runs]) + np.arange(lengths[runs].sum())
        folder = day_prefix(region, KIND, datetime.fromtimestamp(int(day) * 86_400, UTC))
        _append_to_day(store, folder, table.take(own), received)

    by_day = pd.Series(days).groupby(days).indices
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, by_day, by_day.values()))


def days_of(rows: pd.DataFrame) -> set[date]:
    """Return the days that rows are stored under."""
    return set(np.unique(_runs(rows)[1]).astype("M8[D]").tolist())


def _runs(rows: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return where each run of rows of one day starts, and its day. Sorted readings have far fewer runs than rows."""
    days = np.floor_divide(microseconds(rows), DAY_US, out=np.empty(len(rows), np.int32), casting="unsafe")
    starts = np.flatnonzero(np.append(np.ones(len(days[:1]), bool), days[1:] != days[:-1]))
    return starts, days[starts]


@listing_again
def _append_to_day(store: Store, folder: str, rows: pa.Table, received: datetime) -> None:
    keys = store.keys(folder)
    revision = 1 + max((int(key.rpartition("/")[2].partition("-")[0]) for key in keys), default=0)
    for name, value in (("received", received), ("revision", revision)):
        rows = rows.append_column(name, pa.repeat(pa.scalar(value, _SCHEMA.field(name).type), len(rows)))
    folded = keys if len(keys) >= OBJECTS_A_DAY else []
    store.put(f"{folder}/{revision:06}", ".parquet", _to_parquet([*(_read(store, key) for key in folded), rows]))
    for key in folded:
        store.delete(key)


def _to_parquet(tables: Sequence[pa.Table]) -> bytes:
    # As plain text, each object holds only the names that it uses.
    plain = pa.schema([field.with_type(pa.string()) if field.name in _NAMES else field for field in _SCHEMA])
    data = BytesIO()
    pq.write_table(
        pa.concat_tables(table.select(plain.names).cast(plain) for table in tables), data, compression="zstd"
    )
    return data.getvalue()


_CACHE: LRUCache[tuple[str, str], pa.Table] = LRUCache(CACHE_BYTES, lambda table: table.nbytes)


@cached(_CACHE, lambda store, key: (store.location, key), lock=Lock())
def _read(store: Store, key: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(store.read(key)), read_dictionary=_NAMES).read(use_threads=False)


def forget_readings() -> None:
    """Free the memory of the readings that were read. Other threads may be reading."""
    _read.cache_clear()


def _day_of(key: str) -> date:
    return date(*map(int, key.split("/")[-4:-1]))

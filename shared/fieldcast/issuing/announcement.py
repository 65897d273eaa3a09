"""The public message about a published forecast."""

import numpy as np
import pandas as pd

from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.manifest import Manifest
from fieldcast_schemas.messages import ForecastPublished, StationSeries, StoreAddress

# Half of the 1 MB that a Kafka broker and its clients take by default.
MAX_MESSAGE_BYTES = 500_000
STATISTICS = ("value", "q10", "q90", "raw")
# The shortest number is "0.0,".
MAX_INLINE_VALUES = MAX_MESSAGE_BYTES // (4 * len(STATISTICS))
DECIMALS = 3


def announcement(store: Store, manifest: Manifest) -> ForecastPublished:
    """Return the manifest with the store's address, and with the stations' values if they fit."""
    address = StoreAddress(location=store.location, endpoint=store.endpoint)
    message = ForecastPublished(**dict(manifest), store=address, station_values=None)
    table = from_parquet(store.get(manifest.stations))
    if len(table) > MAX_INLINE_VALUES:
        return message
    inline = message.model_copy(update={"station_values": _series(table, manifest)})
    return inline if len(inline.model_dump_json().encode()) <= MAX_MESSAGE_BYTES else message


def _series(table: pd.DataFrame, manifest: Manifest) -> list[StationSeries]:
    if table.empty:
        return []
    rows, names = pd.MultiIndex.from_frame(table[["station", "variable"]]).factorize()
    columns = pd.DatetimeIndex(manifest.valid_times).get_indexer(table["valid_time"])
    values = np.full((len(names), len(manifest.valid_times), len(STATISTICS)), np.nan)
    values[rows, columns] = table[list(STATISTICS)].to_numpy(float).round(DECIMALS)
    lists = np.where(np.isfinite(values), values.astype(object), np.array(None)).swapaxes(1, 2).tolist()
    return [
        StationSeries(station=station, variable=variable, **dict(zip(STATISTICS, series, strict=True)))
        for (station, variable), series in zip(names, lists, strict=True)
    ]

"""Readings as one long table: a row for each station, variable and time."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from enum import IntEnum
from math import ceil
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from fieldcast.common.arrays import UTC_TIME, Floats, Ints, Times
from fieldcast.stations.settings import Flag, Source

FLAGS: tuple[str, ...] = get_args(Flag)
READING = ["variable", "station", "time"]
"""What tells one reading from another."""
CONTENT = ["value", "quality", "tally", "delay_minutes"]
"""`quality` is the network's own flag, as a position in FLAGS."""


class Tally(IntEnum):
    """Since when a reading of rain has been adding up."""

    LAST_READING = 0
    ANY_RESET = 1
    MIDNIGHT_UTC = 2
    HOURLY_REPORT = 3


class ReadAs(NamedTuple):
    """How a column or a sensor was understood."""

    variable: str
    format: str
    heading: str
    unit: str


class ColumnRead(NamedTuple):
    """The readings of one column or sensor."""

    readings: pd.DataFrame
    read_as: ReadAs


def as_readings(
    source: Source,
    variable: str,
    stations: pd.Categorical,
    times: Times,
    values: Floats,
    *,
    quality: Ints | int = 0,
    tally: Tally = Tally.LAST_READING,
) -> pd.DataFrame:
    """Return one variable's readings, without those that have no value. The times must be whole seconds."""
    if source.rain:
        tally = Tally.ANY_RESET if source.rain == "counter" else Tally.LAST_READING
    # A table's variables share its stations and times, and a constant column takes no room.
    finite = np.isfinite(values)
    present, count = slice(None) if finite.all() else finite, int(np.count_nonzero(finite))
    columns = {
        "variable": pd.Categorical.from_codes(np.zeros(count, np.int8), pd.Index([variable], dtype="str")),
        "station": stations[present],
        "time": pd.array(times[present].astype("M8[us]", copy=False).view(np.int64), UTC_TIME, copy=False),
        "value": values[present].astype(np.float32, copy=False),
        "quality": np.broadcast_to(np.asarray(quality, np.int8), len(values))[present],
        "tally": np.broadcast_to(np.int8(tally * (variable == "precipitation")), count),
        "delay_minutes": np.broadcast_to(np.uint16(ceil(source.delay / timedelta(minutes=1))), count),
    }
    return pd.DataFrame(columns, copy=False)


def no_readings() -> pd.DataFrame:
    """Return the table with no rows."""
    return as_readings(Source(), "temperature", pd.Categorical(pd.array([], "str")), np.empty(0, "M8[us]"), np.empty(0))


def combine(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return tables one below the other. Unlike `pd.concat`, this keeps categories, and with them the size."""
    # A table with no rows may have lost the type of its categories.
    tables = [table for table in tables if len(table)] or tables[:1]
    if len(tables) <= 1:
        return tables[0] if tables else no_readings()
    columns = {
        name: union_categoricals([table[name] for table in tables], sort_categories=True)
        if isinstance(dtype, pd.CategoricalDtype)
        else pd.concat([table[name] for table in tables], ignore_index=True)
        for name, dtype in tables[0].dtypes.items()
    }
    return pd.DataFrame(columns, copy=False)


def understood(columns: Iterable[ColumnRead]) -> list[tuple[ReadAs, list[str]]]:
    """Return how each column that has readings was understood, and its stations."""
    return [(read_as, list(readings["station"].unique())) for readings, read_as in columns if len(readings)]


def microseconds(readings: pd.DataFrame) -> Ints:
    """Return the readings' Unix times, without a copy."""
    return np.asarray(readings["time"].array.asi8)


def usable(table: pd.DataFrame) -> pd.DataFrame:
    """Return the good and suspect rows."""
    return table[table["flag"].isin(FLAGS[:2])]

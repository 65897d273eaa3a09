"""A weather model's runs at stations, lined up as arrays of (run, lead, station)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.arrays import Floats, Ints, Mask
from fieldcast.errors import InputError

KEYS = ["station", "init_time", "valid_time"]
MAX_VALUES = 300_000_000


@dataclass(frozen=True)
class Forecasts:
    """Times are in seconds, ascending."""

    init_time: Ints
    leads: Ints
    given: Mask
    """Where the source has a row."""
    fields: dict[str, Floats]
    """Float32, and NaN where the source has no value."""

    @classmethod
    def blank(cls, init_time: Ints, leads: Ints, stations: int, names: Iterable[str] = ()) -> Self:
        """Return room for some runs, with nothing given yet."""
        shape = len(init_time), len(leads), stations
        if np.prod(shape) > MAX_VALUES:
            raise InputError(
                f"{shape[0]:,} runs × {shape[1]:,} leads × {shape[2]:,} stations is over the limit of {MAX_VALUES:,} "
                "values; use fewer leads or a shorter period, or split the region."
            )
        return cls(init_time, leads, np.zeros(shape, bool), {name: np.full(shape, np.nan, "f4") for name in names})

    @classmethod
    def of_table(cls, table: pa.Table, stations: pd.Index) -> Self:
        """Line up rows that have `KEYS` and a column per field. Those of other stations are left out."""
        starts, ends = (table[name].to_numpy().astype("M8[s]").view(np.int64) for name in KEYS[1:])
        (run, init_time), (lead, leads) = pd.factorize(starts, sort=True), pd.factorize(ends - starts, sort=True)
        made = cls.blank(init_time, leads, len(stations), (name for name in table.column_names if name not in KEYS))
        place = pc.index_in(table["station"], pa.array(stations)).fill_null(-1).to_numpy()
        listed = place >= 0
        at = ((run * len(leads) + lead) * len(stations) + place)[listed]
        made.given.put(at, True)
        for name, values in made.fields.items():
            values.put(at, table[name].to_numpy()[listed])
        return made

    @property
    def nbytes(self) -> int:
        return self.given.nbytes + sum(values.nbytes for values in self.fields.values())

    def insert(self, part: "Forecasts") -> None:
        """Copy in some of the runs, at the same stations. A field that only they have is NaN in the others."""
        at = self.init_time.searchsorted(part.init_time)[:, None], self.leads.searchsorted(part.leads)
        self.given[at] = part.given
        for name, values in part.fields.items():
            if name not in self.fields:
                self.fields[name] = np.full(self.given.shape, np.nan, np.float32)
            self.fields[name][at] = values

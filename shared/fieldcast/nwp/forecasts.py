"""A weather model's runs at stations, lined up as arrays of (run, lead, station)."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.errors import InputError

KEYS = ["station", "init_time", "valid_time"]
MAX_VALUES = 300_000_000
MAX_VALUES_OF_ALL_FIELDS = 2_000_000_000
"""8 GB, however few of them the source gives."""
MAX_LEADS = 5_000
"""Features weigh every lead against every other."""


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
    def blank(cls, init_time: Ints, leads: Ints, stations: int, names: Collection[str]) -> Self:
        """Return room for some runs, with nothing given yet."""
        shape = len(init_time), len(leads), stations
        _require_room(shape, len(names))
        return cls(init_time, leads, np.zeros(shape, bool), {name: np.full(shape, np.nan, "f4") for name in names})

    @classmethod
    def of_table(cls, table: pa.Table, stations: pd.Index) -> Self:
        """Line up rows that have `KEYS` and a column per field. Those of other stations are left out."""
        starts, ends = (table[name].to_numpy().astype("M8[s]").view(np.int64) for name in KEYS[1:])
        (run, init_time), (lead, leads) = pd.factorize(starts, sort=True), pd.factorize(ends - starts, sort=True)
        made = cls.blank(init_time, leads, len(stations), [name for name in table.column_names if name not in KEYS])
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

    def without_empty_runs(self) -> Self:
        """Leave out the runs that have no row, as when all of their stations have left the list."""
        if (kept := self.given.any(axis=(1, 2))).all():
            return self
        fields = {name: values[kept] for name, values in self.fields.items()}
        return replace(self, init_time=self.init_time[kept], given=self.given[kept], fields=fields)

    def insert(self, part: "Forecasts") -> None:
        """Copy in some of the runs, at the same stations. A field that only they have is NaN in the others."""
        _require_room(self.given.shape, len(self.fields | part.fields))
        at = self.init_time.searchsorted(part.init_time)[:, None], self.leads.searchsorted(part.leads)
        self.given[at] = part.given
        for name, values in part.fields.items():
            if name not in self.fields:
                self.fields[name] = np.full(self.given.shape, np.nan, np.float32)
            self.fields[name][at] = values


def _require_room(shape: tuple[int, ...], fields: int) -> None:
    runs, leads, stations = shape
    size, values = f"{runs:,} runs × {leads:,} leads × {stations:,} stations", runs * leads * stations
    remedy = "use fewer leads or a shorter period, or split the region."
    if values > MAX_VALUES:
        raise InputError(f"{size} is over the limit of {MAX_VALUES:,} values; {remedy}")
    if values * fields > MAX_VALUES_OF_ALL_FIELDS:
        raise InputError(
            f"{size} × {fields:,} fields is over the limit of {MAX_VALUES_OF_ALL_FIELDS:,} values; drop predictors, "
            f"{remedy}"
        )
    if leads > MAX_LEADS:
        raise InputError(
            f"The runs have {leads:,} different leads, and the limit is {MAX_LEADS:,}. Keep fewer, and give init_time "
            "as the run's nominal start, not the time of its download."
        )

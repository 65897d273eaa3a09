"""Features of some places at some moments. A moment is one lead of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import to_seconds, to_times
from fieldcast.features.windows import Windows


@dataclass(frozen=True)
class Moments:
    """One entry per moment, in seconds since 1970."""

    init_time: Ints
    issue_time: Ints
    valid_time: Ints

    @classmethod
    def of_run(cls, init_time: datetime, issue_time: datetime, valid_times: Sequence[datetime]) -> Self:
        """Return the moments of one forecast."""
        valid = to_seconds(pd.DatetimeIndex(valid_times))
        return cls(np.full_like(valid, init_time.timestamp()), np.full_like(valid, issue_time.timestamp()), valid)

    def __len__(self) -> int:
        return len(self.valid_time)


@dataclass(frozen=True)
class Panel:
    """Named float32 arrays that broadcast to (moment, place).

    `raw` is the weather model's value, and `base` is that adjusted for height. A name with a dot is an input to the
    models, and what stands before the dot says where it comes from: `site`, `time`, `nwp`, `past` or `lag`.
    """

    moments: Moments
    columns: dict[str, Floats]
    windows: Windows | None = None
    """Only for a backbone that reads series, like the `surroundings` columns. They are stored beside the table."""

    def __getitem__(self, name: str) -> Floats:
        """Return a column at full shape; NaN if there is none of that name."""
        return np.broadcast_to(self.columns.get(name, np.float32("nan")), self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.columns["raw"].shape

    def site(self, name: str) -> Floats:
        """Return one value per place."""
        values: Floats = self.columns[f"site.{name}"][0]
        return values

    def place_keys(self) -> Ints:
        """Return a number for each place that follows from where it is, to about 10 m."""
        lat, lon = (np.rint(self.site(name).astype(float) * 1e4).astype(np.int64) for name in ("lat", "lon"))
        keys: Ints = lat * 10**7 + lon
        return keys

    def names(self, *groups: str) -> list[str]:
        """Return the inputs of some groups."""
        return sorted(name for name in self.columns if name.startswith(tuple(f"{group}." for group in groups)))

    def without_past(self) -> Self:
        """Return only what a place without observations has."""
        names = ["raw", "base", *self.names("site", "time", "nwp")]
        return replace(self, columns={name: self.columns[name] for name in names}, windows=None)

    def at_places(self, places: Ints | Mask) -> Self:
        """Return the panel of some places."""
        chosen = {name: values[:, places] for name, values in self.columns.items() if not name.startswith("time.")}
        windows = replace(self.windows, groups=self.windows.groups[places]) if self.windows else None
        return replace(self, columns=self.columns | chosen, windows=windows)

    def at_moments(self, moments: Ints) -> "Panel":
        """Return the columns of some moments."""
        columns = {name: values[moments] if len(values) > 1 else values for name, values in self.columns.items()}
        return Panel(Moments(*(times[moments] for times in vars(self.moments).values())), columns)

    def keys(self, stations: pd.Index) -> pd.DataFrame:
        """Return the station and times of every (moment, place) pair, in the order of a flattened column."""
        times = {name: to_times(np.repeat(seconds, len(stations))) for name, seconds in vars(self.moments).items()}
        return pd.DataFrame({"station": stations[np.tile(np.arange(len(stations)), len(self.moments))], **times})

    def to_table(self) -> pd.DataFrame:
        """Return a row per moment, in which each feature is a list with a value per place, or one for all."""
        lists = {
            name: list(np.broadcast_to(values, (len(self.moments), values.shape[1])))
            for name, values in self.columns.items()
        }
        return pd.DataFrame(vars(self.moments) | lists)

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        """Undo `to_table`."""
        moments = Moments(*(table[name].to_numpy() for name in ("init_time", "issue_time", "valid_time")))
        names = [name for name in table if name not in vars(moments)]
        return cls(moments, {name: np.stack(table[name]).astype(np.float32) for name in names})

"""All stations' series on one axis of seconds, each station in an era of its own.

One sorted array then serves for every station at once: no window of time reaches from one station into the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.indexers import BaseIndexer

from fieldcast.common.arrays import Floats, Ints, Mask

MINUTE, HOUR, DAY = 60, 3600, 86_400
ERA = DAY * 2**18


def place(stations: Ints, seconds: Ints) -> Ints:
    """Return the points on the axis for positions in the station list and Unix times."""
    return stations.astype(np.int64) * ERA + ERA // 2 + seconds


def station_of(at: Ints) -> Ints:
    """Return the positions in the station list."""
    return at // ERA


def seconds_of(at: Ints) -> Ints:
    """Return the Unix times."""
    return at % ERA - ERA // 2


@dataclass(frozen=True)
class Rows:
    """Arrays of one length, sorted by `at`."""

    at: Ints
    value: Floats
    reason: Ints
    unchecked: Ints
    wait: Ints
    """Seconds after `at` from which the row is final, and has arrived."""

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """Return blocks of rows one after the other."""
        return cls(*(np.concatenate([getattr(block, field.name) for block in blocks]) for field in fields(cls)))

    def take(self, rows: Mask | Ints) -> Self:
        """Return some rows."""
        if rows.dtype == bool and rows.all():
            return self
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def earlier(values: NDArray[Any], fill: float, steps: int = 1) -> NDArray[Any]:
    """Return the values from some rows before."""
    return np.concatenate([np.full(min(steps, len(values)), fill, values.dtype), values[:-steps]])


def later(values: NDArray[Any], fill: float) -> NDArray[Any]:
    """Return the next row's values."""
    return earlier(values[::-1], fill)[::-1]


def gaps(at: Ints, steps: int = 1) -> Ints:
    """Return the seconds since the station's reading some rows before; centuries where there is none."""
    return np.asarray(at - earlier(at, -ERA, steps))


def latest(marked: Mask) -> Ints:
    """Return, for each row, the last marked row up to it; 0 before the first."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def recent(at: Ints, values: Floats, seconds: int) -> Any:
    """Return pandas' rolling window over the rows up to some seconds before each row, without that row."""
    return pd.Series(values).rolling(_Windows(first=np.searchsorted(at, at - seconds)), min_periods=1)


class _Windows(BaseIndexer):  # type: ignore[misc]
    def get_window_bounds(
        self,
        num_values: int = 0,
        min_periods: int | None = None,
        center: bool | None = None,
        closed: str | None = None,
        step: int | None = None,
    ) -> tuple[Ints, Ints]:
        return self.first, np.arange(num_values)

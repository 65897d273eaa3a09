"""Which past forecasts each run may learn from. This is the one place that keeps the future out of the features."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import DAY_S
from fieldcast.features.history import WINDOW, History

# Adding an entry and later taking it out again leaves a rounding error of about this size, and no real weight is less.
_ROUNDING = 1e-11
_NEVER = np.iinfo(np.int32).max


class Ledger:
    """The forecasts that some moments' runs see: from their observation's arrival until they leave the window.

    An entry is a past run and lead, with the stations whose observations of it arrive in time for the same run. Most
    report together, so sums are taken over all stations at once. `enters` and `leaves` count the runs that look.
    """

    def __init__(self, history: History, target: str, verified: Mask, runs: Ints, window: timedelta = WINDOW) -> None:
        looking, self.run_of_moment = np.unique(runs, return_inverse=True)
        self.history, self.issue_time = history, history.issue_time[looking]
        leaves = history.init_time[looking].searchsorted(history.init_time + window.total_seconds(), "right")
        run, lead = np.nonzero(verified.any(axis=2) & (leaves > 0)[:, None])
        arrives = self.issue_time.searchsorted(history.known_at[target]).astype(np.int32)[history.slot[run, lead]]
        np.maximum(arrives, looking.searchsorted(run)[:, None], out=arrives)
        arrives[~verified[run, lead] | (arrives >= leaves[run, None])] = _NEVER
        row, enters, stations = (np.concatenate(each) for each in zip(*_together(arrives), strict=True))
        order = np.lexsort((row, enters))
        self.run, self.lead, self.stations = run[row[order]], lead[row[order]], stations[order]
        self.enters, self.leaves = enters[order], leaves[self.run]
        self.valid_time = history.init_time[self.run] + history.leads[self.lead]

    def values(self, cube: Floats) -> Floats:
        """Return an array of (run, lead, station) as (entry, station), with 0 for the stations of other entries."""
        values: Floats = cube[self.run, self.lead]
        np.copyto(values, 0, where=~self.stations)
        return values

    def newest(self) -> Ints:
        """Return the newest entry that each moment's run sees at each station, or -1."""
        order = np.lexsort((self.run, self.valid_time))
        ranks = np.where(self.stations, np.argsort(order).astype(np.int32)[:, None], np.int32(-1))
        best = np.full((len(self.issue_time), ranks.shape[1]), -1)
        runs, starts = np.unique(self.enters, return_index=True)
        best[runs] = np.maximum.reduceat(ranks, starts)
        entry = np.append(order, -1)[np.maximum.accumulate(best)]
        entry[np.arange(len(entry))[:, None] >= np.append(self.leaves, 0)[entry]] = -1
        return entry[self.run_of_moment]


def _together(arrives: Ints) -> Iterator[tuple[Ints, Ints, Mask]]:
    """Yield the rows with an arrival, their first, and the stations that share it; then the same for the next."""
    rows = np.arange(len(arrives))
    while True:
        first = arrives.min(axis=1, initial=_NEVER)
        rows, arrives, first = (each[first < _NEVER] for each in (rows, arrives, first))
        stations = arrives == first[:, None]
        yield rows, first, stations
        if not len(rows):
            return
        arrives[stations] = _NEVER


@dataclass(frozen=True)
class Grouping:
    """Pools a station's entries, as by hour of day."""

    of_entries: Ints
    of_moments: Ints
    likeness: Floats
    """How much an entry of one group counts towards another, as a square matrix."""

    @classmethod
    def by_station(cls, ledger: Ledger) -> Self:
        """Return the one group of all of a station's entries."""
        return cls(np.zeros_like(ledger.run), np.zeros_like(ledger.run_of_moment), np.ones((1, 1)))


class RunningSum:
    """Sums over the entries that a moment's run sees, by station and group, with weights that halve with age."""

    def __init__(self, ledger: Ledger, grouping: Grouping, half_life_days: float) -> None:
        issues, groups, half_life = ledger.issue_time, len(grouping.likeness), half_life_days * DAY_S
        self._likeness, self._wanted = grouping.likeness, (ledger.run_of_moment, grouping.of_moments)
        self._shape = len(issues), groups, ledger.stations.shape[1]
        self._decay = np.exp2(-np.diff(issues) / half_life)
        count, leaving = len(ledger.run), np.flatnonzero(ledger.leaves < len(issues))
        entry, run = np.append(np.arange(count), leaving), np.append(ledger.enters, ledger.leaves[leaving])
        weight = np.exp2((ledger.valid_time[entry] - issues[run]) / half_life)
        weight[count:] *= -1
        cell = run * groups + grouping.of_entries[entry]
        self._changes = csr_array((weight, (cell, entry)), (len(issues) * groups, count))
        self.count = self.total(ledger.stations)

    def total(self, values: Floats | Mask) -> Floats:
        """Return the weighted sum, as (moment, station), of values that are laid out as `Ledger.values` gives them."""
        totals = (self._changes @ values).reshape(self._shape)
        for decay, before, after in zip(self._decay, totals, totals[1:], strict=False):
            after += decay * before
        pooled = (self._likeness @ totals)[self._wanted]
        return np.where(np.abs(pooled) < _ROUNDING, 0, pooled)

"""Which past forecasts each run may learn from. This is the one place that keeps the future out of the features."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np

from fieldcast.arrays import Floats, Ints, Mask
from fieldcast.features.history import WINDOW, History
from fieldcast.seconds import DAY_S

# Adding an entry and later taking it out again leaves a rounding error of about this size, and no real weight is less.
_ROUNDING = 1e-11


class Ledger:
    """Every forecast that has an observation. A run sees an entry once that has arrived, until it leaves the window."""

    def __init__(self, history: History, verified: Mask, known_at: Ints, window: timedelta = WINDOW) -> None:
        self.history = history
        run, lead, station = (each.astype(np.int32) for each in np.nonzero(verified))
        enters = np.maximum(np.searchsorted(history.issue_time, known_at[verified]), run)
        leaves = np.searchsorted(history.init_time, history.init_time + window.total_seconds(), "right")[run]
        seen = enters < leaves
        self.run, self.lead, self.station = run[seen], lead[seen], station[seen]
        self.enters, self.leaves = enters[seen], leaves[seen]
        self.valid_time = history.init_time[self.run] + history.leads[self.lead]

    def values(self, cube: Floats) -> Floats:
        """Return each entry's value in an array of (run, lead, station)."""
        return cube[self.run, self.lead, self.station]

    def newest(self, runs: Ints) -> Ints:
        """Return the newest entry that each of some runs sees at each station, or -1."""
        order = np.argsort(self.valid_time, kind="stable")
        rank = np.full((len(self.history.init_time), len(self.history.sites)), -1)
        np.maximum.at(rank, (self.enters[order], self.station[order]), np.arange(len(order)))
        entry = np.append(order, -1)[np.maximum.accumulate(rank)[runs]]
        return np.where(runs[:, None] < np.append(self.leaves, 0)[entry], entry, -1)


@dataclass(frozen=True)
class Grouping:
    """Pools a station's entries, as by hour of day."""

    of_entries: Ints
    of_moments: Ints
    likeness: Floats
    """How much an entry of one group counts towards another, as a square matrix."""

    @classmethod
    def by_station(cls, ledger: Ledger, runs: Ints) -> Self:
        """Return the one group of all of a station's entries."""
        return cls(np.zeros_like(ledger.run), np.zeros_like(runs), np.ones((1, 1)))


class RunningSum:
    """Sums over the entries that a moment's run sees, by station and group, with weights that halve with age."""

    def __init__(self, ledger: Ledger, runs: Ints, grouping: Grouping, half_life_days: float) -> None:
        issues, half_life = ledger.history.issue_time, half_life_days * DAY_S
        self._grouping, self._shape = grouping, (len(issues) + 1, len(grouping.likeness), len(ledger.history.sites))
        self._runs, self._run_of_moment = np.unique(runs, return_inverse=True)
        self._decay = np.exp2(-np.diff(issues) / half_life)
        self._steps = [
            (
                np.ravel_multi_index((run, grouping.of_entries, ledger.station), self._shape),
                sign * np.exp2((ledger.valid_time - issues.take(run, mode="clip")).clip(max=0) / half_life),
            )
            for run, sign in ((ledger.enters, 1), (ledger.leaves, -1))
        ]
        self.count = self.total(np.ones(1))

    def total(self, values: Floats) -> Floats:
        """Return the weighted sum of the entries' values, as (moment, station)."""
        size = int(np.prod(self._shape))
        entering, leaving = (np.bincount(cell, weight * values, size) for cell, weight in self._steps)
        totals = (entering + leaving).astype(float, copy=False).reshape(self._shape)
        for decay, before, after in zip(self._decay, totals, totals[1:], strict=False):
            after += decay * before
        pooled = (self._grouping.likeness @ totals[self._runs])[self._run_of_moment, self._grouping.of_moments]
        return np.where(np.abs(pooled) < _ROUNDING, 0, pooled)
